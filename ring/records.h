/* The part of the ring file's layout that is written while sampling: records in the rings, and the names they use. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    RING_RECORD_ALIGN = 8,
    RING_MAX_RECORD = 65536,
    RING_MAX_FRAMES = 2048, /* inlined ones included; a marker may follow */
    RING_MAX_BUILD_ID = 32,
};

/* A name's offset within its generation; 0 is none. */
typedef uint32_t ring_ref;

enum ring_record_type {
    RING_RECORD_SAMPLE = 1,         /* struct ring_sample */
    RING_RECORD_WALL_REPEATS = 2,   /* then struct ring_wall_repeat to the end */
    RING_RECORD_LIVE = 3,           /* then struct ring_live_site to the end: one whole snapshot */
    RING_RECORD_EVENT = 4,          /* struct ring_event */
    RING_RECORD_LINKED_REPEATS = 5, /* then struct ring_linked_repeat to the end */
    RING_RECORD_CODE = 8,           /* struct ring_code, of schema/machine_code.h */
    RING_RECORD_NATIVE = 12,        /* as RING_RECORD_LIVE, of native memory, which has no class */
};

/* Readers skip types that they do not know. */
struct ring_record {
    uint32_t size; /* of the whole record, a multiple of RING_RECORD_ALIGN */
    uint16_t type;
    uint16_t reserved;
    uint32_t generation; /* of every ring_ref in the record */
    ring_ref thread;     /* RING_NAME_THREAD, or 0 */
    uint64_t time;       /* when the thing recorded ended */
};

enum ring_thread_state {
    RING_STATE_RUNNING = 0,
    RING_STATE_NATIVE = 1,
    RING_STATE_SLEEPING = 2,
    RING_STATE_WAITING = 3,
    RING_STATE_PARKED = 4,
    RING_STATE_BLOCKED = 5,
};

/* The optional parts of a sample. Those present follow it in this order, and then come its frame words. */
enum ring_sample_part {
    RING_PART_LINK = 1,    /* struct ring_link */
    RING_PART_VIRTUAL = 2, /* uint64_t: id of the virtual thread; `thread` is its carrier, or 0 if it had none */
    RING_PART_TALLY = 4,   /* struct ring_tally */
    RING_PART_PLACE = 8,   /* struct ring_place, of schema/machine_code.h */
    RING_PART_STACK = 16,  /* uint64_t: a RING_NAME_STACK, in place of frame words */
    RING_PART_LOCK = 32,   /* struct ring_awaited */
};

struct ring_awaited {
    uint64_t address; /* of the JVM's monitor, or of the synchronizer */
    uint64_t owner;   /* the Java id of the thread that held it as the wait began, or 0 */
};

struct ring_link {
    uint8_t trace_id[16];
    uint8_t span_id[8];
};

struct ring_tally {
    uint64_t count;    /* objects, waits or threads that the sample stands for; 1 without this part */
    uint64_t observed; /* the sampled object's own size, or the sampled wait's own length */
};

struct ring_sample {
    struct ring_record record;
    uint64_t weight; /* includes that of the samples it stands for */
    ring_ref subject;
    uint8_t kind; /* see schema/profile_types.h */
    uint8_t state;
    uint16_t parts;
    uint32_t word_count;
    uint32_t reserved;
};

/*
 * A stack is a run of 32-bit words, leaf first. A word's top two bits say what it is:
 *
 *   NAME     the rest is a ring_ref of a RING_NAME_FRAME
 *   NATIVE   the rest is a ring_ref of a RING_NAME_MAPPING; the next word is the address less the mapping's bias
 *   KERNEL   the next two words are an address, low half first
 *   MARK     the rest is an enum ring_mark
 *
 * A native or kernel address lies within the instruction: for a caller, it is the return address less one.
 */
#define RING_WORD_TAG 0xc0000000U
#define RING_WORD_NAME 0x00000000U
#define RING_WORD_NATIVE 0x40000000U
#define RING_WORD_KERNEL 0x80000000U
#define RING_WORD_MARK 0xc0000000U

/* Frames that say why others are missing. Stored format: add at the end. */
#define RING_MARKS(X)                       \
    X(TRUNCATED, "[truncated]")             \
    X(BROKEN, "[unwalkable]")               \
    X(DEOPTIMIZING, "[deoptimizing]")       \
    X(NO_RULES, "[no unwind rules]")        \
    X(UNKNOWN_CODE, "[unknown code]")       \
    X(NAMES_FULL, "[names full]")           \
    X(LOST, "[lost]")                       \
    X(CONTINUATION, "[continuation]")       \
    X(NO_JAVA_FRAMES, "[no Java frames]")   \
    X(BEFORE_SAMPLING, "[before sampling]") \
    X(RAN_BRIEFLY, "[ran briefly]")         \
    X(SIGNALS_BLOCKED, "[signals blocked]") \
    X(OTHER_SITES, "[other sites]")         \
    X(UNWATCHED, "[not watched]")           \
    X(TOO_HOT, "[too hot to count]")        \
    X(NO_TIMER, "[no timer]")               \
    X(OWN_WORK, "[ringprof]")               \
    X(NO_HOLDER, "[holder unknown]")

enum ring_mark {
#define X(id, name) RING_MARK_##id,
    RING_MARKS(X)
#undef X
    RING_MARK_COUNT
};

static inline const char *ring_mark_name(uint32_t mark)
{
    static const char *const names[] = {
#define X(id, name) name,
        RING_MARKS(X)
#undef X
    };
    return mark < RING_MARK_COUNT ? names[mark] : "[unknown]";
}

/* A wall sample of a thread whose stack has not changed. */
struct ring_wall_repeat {
    ring_ref thread;
    ring_ref stack; /* RING_NAME_STACK */
    uint32_t weight_us;
    uint8_t state;
    uint8_t reserved[3];
};

/* The same, of a thread that is in a span. */
struct ring_linked_repeat {
    struct ring_wall_repeat repeat;
    struct ring_link link;
};

struct ring_live_site {
    ring_ref stack;        /* RING_NAME_STACK */
    ring_ref object_class; /* RING_NAME_TEXT */
    uint64_t bytes;
    uint64_t objects;
};

/* Followed by `word_count` frame words, then `value_count` values in the order of the type's fields. */
struct ring_event {
    struct ring_record record;
    uint64_t duration;
    uint16_t type; /* an id of schema/event_types.h */
    uint16_t value_count;
    uint32_t word_count;
};

/* A value is this tag in one byte and then its payload, unaligned. */
enum ring_value_tag {
    RING_VALUE_INTEGER = 1, /* int64_t */
    RING_VALUE_REAL = 2,    /* double */
    RING_VALUE_TEXT = 3,    /* uint16_t length, then modified UTF-8 */
    RING_VALUE_NAME = 4,    /* ring_ref of a thread, a method, or a class's text */
};

enum ring_name_kind {
    RING_NAME_TEXT = 1,
    RING_NAME_METHOD = 2,
    RING_NAME_FRAME = 3,
    RING_NAME_THREAD = 4,
    RING_NAME_MAPPING = 5,
    RING_NAME_STACK = 6,
};

/* Names are 4-byte aligned and never change. Their text is modified UTF-8, as the JVM has it, with no NUL. */
struct ring_name {
    uint8_t kind;
    uint8_t detail;
    uint16_t words; /* the whole name's size, in units of 4 bytes */
};

/* Classes are spelt as inside the JVM: java/util/HashMap, [Ljava/lang/String; or [B. */
struct ring_name_text {
    struct ring_name name;
    uint32_t length;
    char text[];
};

struct ring_name_method {
    struct ring_name name;
    ring_ref holder; /* RING_NAME_TEXT; 0 for a stub of the JVM, which has a name alone */
    uint16_t modifiers;
    uint16_t name_length;
    uint16_t descriptor_length;
    uint16_t reserved;
    char text[]; /* name, then descriptor */
};

enum ring_frame_kind {
    RING_FRAME_INTERPRETED = 0,
    RING_FRAME_C1 = 1,
    RING_FRAME_C2 = 2,
    RING_FRAME_INLINED = 3,
    RING_FRAME_NATIVE_METHOD = 4,
    RING_FRAME_STUB = 5,
};

#define RING_NO_BCI 0xffffU

/* `name.detail` is an enum ring_frame_kind. One reference stands for a frame and all that it is inlined into. */
struct ring_name_frame {
    struct ring_name name;
    ring_ref method;
    ring_ref inlined_into; /* RING_NAME_FRAME at a lower offset, or 0 */
    uint16_t line;         /* 0 if unknown */
    uint16_t bci;
};

struct ring_name_thread {
    struct ring_name name;
    uint32_t os_id;       /* 0 for a virtual thread */
    uint32_t java_id_low; /* both 0 for a thread that Java does not know */
    uint32_t java_id_high;
    uint16_t os_name_length;
    uint16_t java_name_length;
    char text[]; /* OS name, then Java name */
};

/* A loaded library, as of the first sample in it. Addresses are the ELF file's own, without the bias. */
struct ring_name_mapping {
    struct ring_name name;
    ring_ref previous; /* the mapping listed before this one, or 0 */
    uint32_t bias_low;
    uint32_t bias_high;
    uint32_t text_start;
    uint32_t text_end;
    uint32_t text_file_offset;
    uint32_t seen_ms; /* since the start of the run, modulo 2^32 */
    uint16_t path_length;
    uint8_t build_id_length; /* 0 if it has none */
    uint8_t reserved;
    uint8_t build_id[RING_MAX_BUILD_ID];
    uint32_t text_digest; /* ring_text_digest() of its code, which tells libraries without a build id apart */
    char path[];          /* absolute where known; "[vdso]" for the vDSO */
};

struct ring_name_stack {
    struct ring_name name;
    uint32_t words[]; /* frame words, to the end of the name */
};

#define RING_DIGEST_BYTES 4096U

static inline uint32_t ring_text_digest_more(uint32_t digest, const uint8_t *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ text[i]) * 16777619U;
    return digest;
}

/* FNV-1a over the first RING_DIGEST_BYTES bytes of the first executable segment, or all of it if it is shorter. */
static inline uint32_t ring_text_digest(const uint8_t *text, size_t size)
{
    return ring_text_digest_more(2166136261U, text, size < RING_DIGEST_BYTES ? size : RING_DIGEST_BYTES);
}

_Static_assert(sizeof(struct ring_record) == 24 && sizeof(struct ring_sample) == 48, "stored format");
_Static_assert(sizeof(struct ring_link) == 24 && sizeof(struct ring_tally) == 16, "stored format");
_Static_assert(sizeof(struct ring_wall_repeat) == 16 && sizeof(struct ring_live_site) == 24, "stored format");
_Static_assert(sizeof(struct ring_event) == 40 && sizeof(struct ring_linked_repeat) == 40, "stored format");
_Static_assert(sizeof(struct ring_name_text) == 8 && sizeof(struct ring_name_method) == 16, "stored format");
_Static_assert(sizeof(struct ring_name_frame) == 16 && sizeof(struct ring_name_thread) == 20, "stored format");
_Static_assert(sizeof(struct ring_name_mapping) == 72, "stored format");
