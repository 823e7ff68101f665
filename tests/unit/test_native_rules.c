/* The rules that libunwind leads to, against those that readelf reads from the same files. */
#include <stdlib.h>

#include "lib/util/file.h"
#include "lib/util/text.h"
#include "schema/unwind_table.h"
#include "tests/unit/native_fixture.h"

/* readelf's names. It shows a register as "u" until it is saved, and so a return address that is still in its own. */
#if defined(__x86_64__)
#define SP "rsp"
#define FP "rbp"
#define BEFORE_GROWING "rsp+8 u c-8"
#define GROW_FRAME "push %rax"
#define AFTER_GROWING "rsp+16 u c-8"
#define GROW_FRAME_SIZE 1
#define LINK_REGISTER false
#else
#define SP "sp"
#define FP "x29"
#define BEFORE_GROWING "sp+0 u u"
#define GROW_FRAME "sub sp, sp, 16"
#define AFTER_GROWING "sp+16 u u"
#define GROW_FRAME_SIZE 4
#define LINK_REGISTER true
#endif

/* Prints "ADDRESS CFA FP RA" for each row of each function. The last row at an address is the one in force. */
#define READELF_ROWS                                                                                          \
    "readelf --debug-dump=frames-interp,no-follow-links lib.so | sed 's/ ([a-z0-9]*)//g' | awk '"             \
    "/ CIE/ { end = \"\" } / FDE / { end = substr($NF, length($NF) - 15) } "                                  \
    "$1 == \"LOC\" { fp = ra = 0; for (i = 1; i <= NF; i++) { if ($i == \"" FP                                \
    "\") fp = i; if ($i == \"ra\") ra = i } } "                                                               \
    "length($1) == 16 && ($1 \"\") < end { row[$1] = $2 \" \" (fp ? $fp : \"u\") \" \" (ra ? $ra : \"u\") } " \
    "END { for (at in row) print at, row[at] }'"

static struct unwind_table table_of(const char *path)
{
    const union mapping_buffer library = mapping_of(path);
    const struct library_key key = library_key(&library.mapping);
    struct unwind_table table;
    struct buffer bytes = derived_table(path);

    assert_int_equal(file_write_atomic("table", bytes.data, bytes.size, 0600), 0);
    assert_int_equal(unwind_table_map("table", &key, unwind_plain_load, &table), 0);
    buffer_release(&bytes);
    return table;
}

static struct unwind_rule rule_at(const struct unwind_table *table, uint32_t address)
{
    return unwind_table_rule(table, unwind_table_find(table, address, unwind_plain_load), unwind_plain_load);
}

/* As a row of READELF_ROWS. */
static const char *spell(struct unwind_rule rule)
{
    static const char *const kinds[] = {"none", "indirect", "signal", "outermost", "beyond"};
    static char text[64];
    char fp[16] = "u", pc[16] = "u";

    if (rule.kind != UNWIND_CALL || rule.cfa_is_saved || (rule.pc_base != UNWIND_CFA && rule.pc_base != UNWIND_UNSAVED))
        return kinds[rule.kind];
    if (rule.fp_base != UNWIND_UNSAVED)
        snprintf(fp, sizeof(fp), "%s%+d", rule.fp_base == UNWIND_CFA ? "c" : "?", rule.fp_offset);
    if (rule.pc_base != UNWIND_UNSAVED)
        snprintf(pc, sizeof(pc), "c%+d", rule.pc_offset);
    snprintf(text, sizeof(text), "%s%+d %s %s", rule.cfa_base == UNWIND_SP ? SP : FP, rule.cfa_offset, fp, pc);
    return text;
}

static void compare_with_readelf(unsigned least_rows)
{
    struct unwind_table table = table_of("lib.so");
    FILE *rows = shell_output(READELF_ROWS);
    unsigned equal = 0, expressions = 0, unusual = 0;
    char line[256], *row;

    while (fgets(line, sizeof(line), rows)) {
        const char *derived = spell(rule_at(&table, (uint32_t)strtoul(line, &row, 16)));

        row[strcspn(row, "\n")] = '\0';
        const char *saved = strstr(row, " c-");
        /* arm64 saves the return address at the far end of a frame, and a rule's offset has 16 bits. */
        const bool is_near = !saved || strtol(saved + 2, NULL, 10) >= INT16_MIN;
        const bool is_simple =
            is_near && (text_starts_with(row, " " SP) || text_starts_with(row, " " FP)) && !strstr(row + 1, " r");
        const bool is_unsaved = text_ends_with(row, " u");
        const char *expected = is_unsaved && !LINK_REGISTER ? "outermost" : is_simple ? row + 1 : "beyond";

        /* readelf does not show expressions. test_native_step.c runs through them. */
        if (strstr(row, "exp"))
            expressions++;
        else if (strcmp(derived, expected) == 0)
            equal++;
        else if (LINK_REGISTER && is_unsaved && (strcmp(derived, "outermost") == 0 || strcmp(derived, "beyond") == 0))
            unusual++; /* "u" also stands for no return address, and for one in another register */
        else
            fail_msg("%s, but derived %s", line, derived);
    }
    print_message("%u rows equal, %u expressions; %zu bytes\n", equal, expressions, table.size);
    assert_true(equal > least_rows && expressions < equal / 100 && unusual < 10);
    assert_true(table.size < 6 * (size_t)table.entry_count);
    fclose(rows);
    unwind_table_unmap(&table);
}

static void libc_has_the_rules_that_readelf_reads(void **state)
{
    (void)state;
    shell("ln -s " SYSTEM_LIBC " lib.so");
    compare_with_readelf(10000);
}

static void libjvm_has_the_rules_that_readelf_reads(void **state)
{
    (void)state;
    shell("ln -s " SYSTEM_LIBJVM " lib.so");
    compare_with_readelf(100000);
}

static void code_without_unwind_data_has_no_rule(void **state)
{
    (void)state;
    build_library("lib.so",
                  "__asm__(\".p2align 4; before: .cfi_startproc; " GROW_FRAME
                  "; .cfi_def_cfa_offset 16; nop; .cfi_endproc;"
                  ".p2align 4; bare: ret; .p2align 4; after: .cfi_startproc; ret; .cfi_endproc\");",
                  "");
    struct unwind_table table = table_of("lib.so");

    assert_string_equal(spell(rule_at(&table, symbol_address("lib.so", "before") + GROW_FRAME_SIZE)), AFTER_GROWING);
    assert_string_equal(spell(rule_at(&table, symbol_address("lib.so", "bare"))), "none");
    assert_string_equal(spell(rule_at(&table, symbol_address("lib.so", "after"))), BEFORE_GROWING);
    assert_string_equal(spell(rule_at(&table, table.text_start - 1)), "none");
    assert_string_equal(spell(rule_at(&table, table.text_start + table.text_size)), "none");
    unwind_table_unmap(&table);
}

static void an_endless_expression_is_given_up(void **state)
{
    (void)state;
    /* DW_CFA_def_cfa_expression with a DW_OP_skip to itself. */
    build_library("lib.so",
                  "__asm__(\"endless: .cfi_startproc; .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff; ret; .cfi_endproc;"
                  "after: .cfi_startproc; ret; .cfi_endproc\");",
                  "");
    struct unwind_table table = table_of("lib.so");

    assert_string_equal(spell(rule_at(&table, symbol_address("lib.so", "endless"))), "beyond");
    assert_string_equal(spell(rule_at(&table, symbol_address("lib.so", "after"))), BEFORE_GROWING);
    unwind_table_unmap(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONF_TEST(libc_has_the_rules_that_readelf_reads),
        CONF_TEST(libjvm_has_the_rules_that_readelf_reads),
        CONF_TEST(code_without_unwind_data_has_no_rule),
        CONF_TEST(an_endless_expression_is_given_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
