-- For wrk, with one connection to each thread. Each thread appends to its own file latency-N two doubles for every
-- request: when it was sent, in seconds since 1970, and how many seconds the reply took, or -1 for a wrong reply.
local ffi = require("ffi")
ffi.cdef [[
    typedef struct { long seconds, nanoseconds; } moment;
    int clock_gettime(int clock, moment *now);
    void *fopen(const char *path, const char *mode);
    size_t fwrite(const void *items, size_t size, size_t count, void *file);
]]

local CLOCK_REALTIME = 0
local moment, record = ffi.new("moment"), ffi.new("double[2]")
local threads, file, text = 0, nil, nil

local function now()
    ffi.C.clock_gettime(CLOCK_REALTIME, moment)
    return tonumber(moment.seconds) + tonumber(moment.nanoseconds) / 1e9
end

function setup(thread)
    threads = threads + 1
    thread:set("number", threads)
end

function init()
    file = ffi.C.fopen("latency-" .. number, "w")
    assert(file ~= nil, "cannot write the latencies")
    text = wrk.format()
end

function request()
    record[0] = now()
    return text
end

function response(status)
    record[1] = status == 200 and now() - record[0] or -1
    ffi.C.fwrite(record, ffi.sizeof(record), 1, file)
end
