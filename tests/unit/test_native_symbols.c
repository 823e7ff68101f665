#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "lib/symbols/eh_frame.h"
#include "lib/symbols/functions.h"
#include "lib/symbols/image.h"
#include "lib/symbols/kernel.h"
#include "lib/symbols/rules.h"
#include "lib/symbols/symbols.h"
#include "lib/util/file.h"
#include "schema/library.h"
#include "tests/unit/native_fixture.h"

#if defined(__x86_64__)
#define GUARDED_PLT "-fcf-protection -Wl,-z,ibtplt"
#define VDSO_TIME "__vdso_gettimeofday"
#else
#define GUARDED_PLT "-mbranch-protection=standard"
#define VDSO_TIME "__kernel_gettimeofday"
#endif

static const char source[] = "#include <stdlib.h>\n"
                             "__attribute__((noinline)) static int hidden(int x) { return x * rand(); }\n"
                             "int exported(int x) { return hidden(x) + 1; }\n"
                             "extern int __exported_alias(int) __attribute__((alias(\"exported\")));\n"
                             "__asm__(\".text; sized: nop; nop; .size sized, . - sized; unsized: nop; nop\");\n";
static const char other_source[] = "int other(int x) { return x * x - 7; }\n"
                                   "int another(int x) { return x / 13 + other(x) / 11; }\n";
static const char *const build_id_choices[] = {"", "-Wl,--build-id=none"};

/* With a fresh object each time, as in a new exporter. "" stands for no name. */
static void assert_name_in(pid_t jvm, const union mapping_buffer *library, uint32_t address, const char *expected)
{
    struct native_symbols *symbols = native_symbols_new(jvm);

    for (int round = 0; round < 2; round++) {
        const char *name = native_symbols_name(symbols, &library->mapping, address);

        assert_string_equal(name ? name : "", expected);
        native_symbols_rest(symbols);
    }
    native_symbols_free(symbols);
}

static void assert_name(const char *path, uint32_t address, const char *expected)
{
    const union mapping_buffer library = mapping_of(path);

    assert_name_in(0, &library, address, expected);
}

static void only_a_symbol_that_covers_the_address_names_it(void **state)
{
    (void)state;
    build_library("lib.so", source, "");
    assert_name("lib.so", symbol_address("lib.so", "hidden") + 3, "hidden");
    assert_name("lib.so", symbol_address("lib.so", "exported"), "exported");
    assert_name("lib.so", symbol_address("lib.so", "unsized") - 1, "sized");
    assert_name("lib.so", symbol_address("lib.so", "unsized"), "");
    assert_name("lib.so", 0, "");
    assert_name("lib.so", UINT32_MAX, "");

    shell("strip -o stripped.so lib.so");
    assert_name("stripped.so", symbol_address("lib.so", "exported"), "exported");
    assert_name("stripped.so", symbol_address("lib.so", "hidden"), "");
}

static void cpp_names_lose_their_parameters(void **state)
{
    (void)state;
    build_library("lib.so",
                  "__attribute__((weak)) int total(void) __asm__(\"_ZNK4shop4CartIiE5totalEPKcl\");\n"
                  "int total(void) { return 1; }\n",
                  "");
    assert_name("lib.so", symbol_address("lib.so", "_ZNK4shop4CartIiE5totalEPKcl"), "shop::Cart<int>::total");
}

/* Each line is an address and the name expected there. Return: how many there were. */
static unsigned assert_names(const char *path, FILE *expected)
{
    const union mapping_buffer library = mapping_of(path);
    struct native_symbols *symbols = native_symbols_new(0);
    char line[4096], *wanted;
    unsigned count = 0;

    for (; fgets(line, sizeof(line), expected); count++) {
        const uint32_t address = (uint32_t)strtoul(line, &wanted, 16);
        const char *name = native_symbols_name(symbols, &library.mapping, address);

        wanted[strcspn(wanted, "\n")] = '\0';
        assert_string_equal(name ? name : "", wanted + 1);
        if (count % 5000 == 0)
            native_symbols_rest(symbols);
    }
    native_symbols_free(symbols);
    fclose(expected);
    return count;
}

static void plt_stubs_are_named_as_objdump_names_them(void **state)
{
    static const char *const flags[] = {"", "-Wl,-z,now", GUARDED_PLT};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        build_library("lib.so", source, flags[i]);
        assert_true(assert_names("lib.so", shell_output("objdump -d lib.so | sed -n 's/ <\\(.*@plt\\)>:$/ \\1/p'")) >=
                    2);
    }
}

static void libjvm_is_named_as_nm_names_it(void **state)
{
    (void)state;
    shell("ln -s " SYSTEM_LIBJVM " libjvm.so");
    /* Functions with a size and no alias. Those with an @ are the linker's veneers on arm64. */
    shell("{ nm -S libjvm.so 2>/dev/null | grep . || nm -SD --without-symbol-versions libjvm.so; } | "
          "awk 'NF == 4 && $3 ~ /^[tTW]$/ && $4 !~ /@/ && length($4) < 1000 { seen[$1]++; name[$1] = $4 } "
          "END { for (at in seen) if (seen[at] == 1) print at, name[at] }' > mangled");
    assert_true(assert_names("libjvm.so", shell_output("c++filt --no-params --no-verbose < mangled")) > 100);
}

static void a_linked_debug_file_is_used_only_if_it_belongs(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(build_id_choices); i++) {
        build_library("full.so", source, build_id_choices[i]);
        const uint32_t hidden = symbol_address("full.so", "hidden");

        shell("objcopy --only-keep-debug full.so lib.debug && objcopy -S --add-gnu-debuglink=lib.debug full.so lib.so");
        assert_name("lib.so", hidden, "hidden");
        shell("mkdir -p .debug && mv lib.debug .debug/");
        assert_name("lib.so", hidden, "hidden");
        shell("cc -shared -fPIC -O2 -Dhidden=stranger %s -o full.so source.c", build_id_choices[i]);
        shell("objcopy --only-keep-debug full.so .debug/lib.debug");
        assert_name("lib.so", hidden, "");
    }
}

static void a_debug_file_is_found_by_build_id(void **state)
{
    struct buffer name = {0};
    struct functions *functions;

    (void)state;
    build_library("full.so", source, "-Wl,--build-id=0xab0123456789abcdef");
    shell("mkdir -p root/.build-id/ab && objcopy --only-keep-debug full.so root/.build-id/ab/0123456789abcdef.debug");
    shell("strip -o lib.so full.so");
    functions = functions_new(binary_from_path("lib.so"), "lib.so", "root");
    assert_true(functions_read(functions, symbol_address("full.so", "hidden"), &name) > 0);
    assert_string_equal(buffer_text(&name), "hidden");
    functions_free(functions);
    buffer_release(&name);
}

static void mini_debug_info_adds_to_the_exported_symbols(void **state)
{
    (void)state;
    build_library("full.so", source, "");
    shell("objcopy --only-keep-debug full.so mini && objcopy -S --keep-symbol=hidden mini && xz mini");
    shell("objcopy -S --add-section .gnu_debugdata=mini.xz full.so lib.so");
    assert_name("lib.so", symbol_address("full.so", "hidden"), "hidden");
    assert_name("lib.so", symbol_address("full.so", "exported"), "exported");
}

static void another_file_at_the_path_lends_no_names(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(build_id_choices); i++) {
        build_library("lib.so", source, build_id_choices[i]);
        const union mapping_buffer loaded = mapping_of("lib.so");

        build_library("lib.so", other_source, build_id_choices[i]);
        assert_name_in(0, &loaded, symbol_address("lib.so", "other"), "");
        assert_name("lib.so", symbol_address("lib.so", "other"), "other");
    }
}

static void a_file_overwritten_in_place_lends_no_names(void **state)
{
    struct native_symbols *symbols = native_symbols_new(0);

    (void)state;
    build_library("lib.so", source, "");
    shell("cc -shared -fPIC -O2 -Dhidden=hiding -o next.so source.c && touch -d yesterday lib.so");
    const union mapping_buffer loaded = mapping_of("lib.so");

    assert_string_equal(native_symbols_name(symbols, &loaded.mapping, symbol_address("lib.so", "exported")),
                        "exported");
    shell("cat next.so > lib.so");
    assert_null(native_symbols_name(symbols, &loaded.mapping, symbol_address("lib.so", "hiding")));
    native_symbols_free(symbols);
}

static void a_library_once_found_outlasts_its_deletion(void **state)
{
    (void)state;
    build_library("lib.so", source, "");
    const union mapping_buffer loaded = mapping_of("lib.so");
    const uint32_t hidden = symbol_address("lib.so", "hidden");

    assert_name_in(0, &loaded, hidden, "hidden");
    shell("rm lib.so");
    assert_name_in(0, &loaded, hidden, "hidden");
}

static union mapping_buffer load(const char *path)
{
    union mapping_buffer loaded = mapping_of(path);
    struct link_map *entry;

    assert_int_equal(dlinfo(dlopen(conf_fixture_path(path), RTLD_NOW), RTLD_DI_LINKMAP, &entry), 0);
    loaded.mapping.bias_low = (uint32_t)entry->l_addr;
    loaded.mapping.bias_high = (uint32_t)(entry->l_addr >> 32);
    return loaded;
}

static void a_moved_library_is_found_through_its_process(void **state)
{
    (void)state;
    build_library("lib.so", source, "");
    const union mapping_buffer loaded = load("lib.so");

    shell("mv lib.so moved.so");
    assert_name_in(0, &loaded, symbol_address("moved.so", "hidden"), "");
    assert_name_in(getpid(), &loaded, symbol_address("moved.so", "hidden"), "hidden");
}

static void a_deleted_library_is_found_through_its_process(void **state)
{
    FILE *readable = shell_output("for file in /proc/$$/map_files/*; do head -c 1 $file; done 2>/dev/null; true");
    const bool allowed = fgetc(readable) != EOF;

    (void)state;
    fclose(readable);
    if (!allowed) {
        print_message("reading /proc/PID/map_files needs CAP_CHECKPOINT_RESTORE\n");
        skip();
    }
    build_library("lib.so", source, "");
    const union mapping_buffer loaded = load("lib.so");
    const uint32_t hidden = symbol_address("lib.so", "hidden");

    shell("rm lib.so");
    assert_name_in(getpid(), &loaded, hidden, "hidden");
}

static void a_copy_from_memory_has_the_exported_symbols_and_the_rules(void **state)
{
    static const char *const flags[] = {"-Wl,--hash-style=gnu",
                                        "-Wl,--hash-style=sysv,--build-id=none,-z,noseparate-code"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const char *path = i ? "one.so" : "two.so";

        build_library(path, other_source, flags[i]);
        const union mapping_buffer loaded = load(path);
        struct binary *file = binary_from_path(path);
        struct binary *copy = image_from_process(getpid(), library_bias(&loaded.mapping));

        assert_non_null(copy);
        assert_true(binary_matches(copy, &loaded.mapping));
        assert_int_equal(binary_section(copy, ".dynsym")->sh_size, binary_section(file, ".dynsym")->sh_size);
        struct buffer expected = derived_table(path), rules = {0}, name = {0};

        assert_int_equal(rules_derive(copy, &rules), 0);
        struct functions *functions = functions_new(copy, path, "root");

        assert_int_equal(rules.size, expected.size);
        assert_memory_equal(rules.data, expected.data, expected.size);
        assert_true(functions_read(functions, symbol_address(path, "another"), &name) > 0);
        assert_string_equal(buffer_text(&name), "another");
        assert_null(image_from_process(getpid(), library_bias(&loaded.mapping) + 16));
        functions_free(functions);
        binary_free(file);
        buffer_release(&expected);
        buffer_release(&rules);
        buffer_release(&name);
    }
}

static void the_vdso_is_named_only_if_it_is_this_kernels(void **state)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

    (void)state;
    if (!header) {
        print_message("this process has no vDSO, as under an emulator\n");
        skip();
        return;
    }

    const size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);

    assert_int_equal(file_write_atomic("vdso.so", header, size, 0600), 0);
    union mapping_buffer vdso = mapping_of("vdso.so");

    vdso.mapping.path_length = (uint16_t)sprintf(vdso.room + sizeof(vdso.mapping), LIBRARY_VDSO_PATH);
    assert_name_in(0, &vdso, symbol_address("vdso.so", VDSO_TIME), VDSO_TIME);
    vdso.mapping.build_id[0]++;
    vdso.mapping.text_digest++;
    assert_name_in(0, &vdso, symbol_address("vdso.so", VDSO_TIME), "");
}

static void an_unnamed_frame_keeps_its_address_and_mapping(void **state)
{
    struct native_symbols *symbols = native_symbols_new(0);
    struct window *window = window_new();

    (void)state;
    build_library("lib.so", source, "-Wl,--build-id=0x00c0ffee00c0ffee");
    const union mapping_buffer loaded = load("lib.so");
    const uint32_t address = symbol_address("lib.so", "unsized");
    const uint32_t frame = native_symbols_frame(symbols, window, &loaded.mapping, address);
    const struct window_method *method = window_method(window, window_frame(window, frame)->method);
    const struct window_mapping *mapping = window_mapping(window, method->mapping);

    assert_int_equal(method->name, 0);
    assert_int_equal(method->address, library_bias(&loaded.mapping) + address);
    assert_in_range(method->address, mapping->start, mapping->limit - 1);
    assert_string_equal(window_string(window, mapping->build_id), "00c0ffee00c0ffee");
    assert_string_equal(window_string(window, mapping->path), conf_fixture_path("lib.so"));
    window_free(window);
    native_symbols_free(symbols);
}

static void a_kernel_function_ends_at_the_next_symbol(void **state)
{
    struct kernel_symbols *symbols;

    (void)state;
    conf_fixture_write("hidden", "0000000000000000 T schedule\n0000000000000000 t pick_task\n");
    assert_null(kernel_symbols_new("hidden"));
    conf_fixture_write("list", "0000000000000000 A percpu\nffffffffc0001000 t xfs_read\t[xfs]\n"
                               "ffffffffc0001080 t last_of_module\t[xfs]\nffffffffc0900000 t last\t[nfs]\n"
                               "ffffffff81000100 T schedule\nffffffff81000200 D jiffies\nffffffff81000300 D end\n");
    symbols = kernel_symbols_new("list");
    kernel_symbols_rest(symbols);
    assert_string_equal(kernel_symbols_name(symbols, 0xffffffff810001ff), "schedule");
    assert_string_equal(kernel_symbols_name(symbols, 0xffffffffc0001000), "xfs_read");
    assert_null(kernel_symbols_name(symbols, 0xffffffff810000ff));
    assert_null(kernel_symbols_name(symbols, 0xffffffff81000200));
    assert_null(kernel_symbols_name(symbols, 0xffffffffc0500000));
    assert_null(kernel_symbols_name(symbols, 0xffffffffc0900001));
    kernel_symbols_free(symbols);
}

static void damaged_files_are_read_within_their_bounds(void **state)
{
    unsigned named = 0, unnamed = 0;

    (void)state;
    build_library("lib.so", source, "-Wl,-z,noseparate-code");
    const uint32_t hidden = symbol_address("lib.so", "hidden");

    for (unsigned seed = 0; seed < 2000; seed++) {
        struct buffer bytes = {0}, name = {0};
        struct functions *functions;
        struct binary *binary;
        struct eh_frame frame;
        uint32_t start;

        assert_int_equal(file_read("lib.so", SIZE_MAX, &bytes), 0);
        damage(&bytes, seed % 2 ? 0 : bytes.size - 2048, 2048, seed);
        binary = binary_from_memory(bytes.data, seed % 10 ? bytes.size : bytes.size * seed / 2000);
        if (binary) {
            eh_frame_load(binary, &frame);
            eh_frame_release(&frame);
        }
        functions = functions_new(binary, "lib.so", "root");
        if (functions && functions_find(functions, hidden, &start) && functions_read(functions, start, &name))
            named++;
        else
            unnamed++;
        functions_free(functions);
        buffer_release(&name);
        buffer_release(&bytes);
    }
    assert_true(named > 1000 && unnamed > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(only_a_symbol_that_covers_the_address_names_it),
        CONF_TEST(cpp_names_lose_their_parameters),
        CONF_TEST(plt_stubs_are_named_as_objdump_names_them),
        CONF_TEST(libjvm_is_named_as_nm_names_it),
        CONF_TEST(a_linked_debug_file_is_used_only_if_it_belongs),
        CONF_TEST(a_debug_file_is_found_by_build_id),
        CONF_TEST(mini_debug_info_adds_to_the_exported_symbols),
        CONF_TEST(another_file_at_the_path_lends_no_names),
        CONF_TEST(a_file_overwritten_in_place_lends_no_names),
        CONF_TEST(a_library_once_found_outlasts_its_deletion),
        CONF_TEST(a_moved_library_is_found_through_its_process),
        CONF_TEST(a_deleted_library_is_found_through_its_process),
        CONF_TEST(a_copy_from_memory_has_the_exported_symbols_and_the_rules),
        CONF_TEST(the_vdso_is_named_only_if_it_is_this_kernels),
        CONF_TEST(an_unnamed_frame_keeps_its_address_and_mapping),
        CONF_TEST(a_kernel_function_ends_at_the_next_symbol),
        CONF_TEST(damaged_files_are_read_within_their_bounds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
