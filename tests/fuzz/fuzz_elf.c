/* The ELF reader: identity, symbols, PLT stubs, debug links and the list of unwind data. */
#include "lib/symbols/eh_frame.h"
#include "lib/symbols/functions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    MAX_PROBES = 256
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct binary *binary = binary_from_memory(data, size);
    struct ring_name_mapping mapping = {0};
    struct functions *functions;
    struct buffer names = {0};
    struct eh_frame frame;
    uint32_t start;

    if (!binary)
        return 0;
    if (binary_describe(binary, &mapping) && !binary_matches(binary, &mapping))
        __builtin_trap();
    if (eh_frame_load(binary, &frame) == 0 && frame.count)
        eh_frame_word(&frame, eh_frame_function(&frame, frame.count - 1));
    eh_frame_release(&frame);

    functions = functions_new(binary, "/dev/null", "/dev/null");
    for (uint32_t i = 0, last = 0; functions && i < MAX_PROBES; i++) {
        if (!functions_find(functions, mapping.text_start + i * 8, &start) || start == last)
            continue;
        functions_read(functions, start, &names);
        last = start;
    }
    functions_free(functions);
    buffer_release(&names);
    return 0;
}
