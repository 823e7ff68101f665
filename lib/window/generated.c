/*
 * Only a generator's own mark, followed by a part of its own shape, is cut. Numbers that tell different code apart and
 * are the same in every run stay: Outer$1, lambda$main$0, Script1, and Clojure's fn__123.
 */
#include "lib/window/generated.h"

#include <ctype.h>
#include <pthread.h>
#include <regex.h>
#include <string.h>

#include "lib/util/array.h"

#define HEX "[0-9a-f]"
#define RANDOM8 "[0-9A-Za-z]{8}"
#define PART_END "([$]|$)"

/* Longer names are nobody's, and would only cost time. */
#define LONGEST_NAME 1024

struct rule {
    enum generated_kind kind;
    unsigned cut;     /* the group of the pattern that goes */
    const char *mark; /* is in every match, and far cheaper to look for; NULL for a rule that has digits to go by */
    const char *pattern;
};

static const struct rule rules[] = {
    /* The JDK. names.c takes off the address of a hidden class first. */
    {GENERATED_CLASS, 1, "$$Lambda$", "[$][$]Lambda([$][0-9]+)$"},
    {GENERATED_CLASS, 1, "_0x", "(_0x" HEX "{8,16})[$][$]Lambda"},
    {GENERATED_CLASS, 2, "$Proxy", "(^|/)[$]Proxy([0-9]+)$"},
    {GENERATED_CLASS, 1, "jdk/proxy", "jdk/proxy([0-9]+)/[$]Proxy$"},
    {GENERATED_CLASS, 1, "jdk/MHProxy", "^jdk/MHProxy([0-9]+)/"},
    {GENERATED_CLASS, 2, "reflect/Generated",
     "/reflect/Generated(Method|Constructor|SerializationConstructor)Accessor([0-9]+)$"},

    /* CGLIB and its copies in Spring, Guice and Mockito 1. Spring 6 counts in place of hashing. */
    {GENERATED_CLASS, 1, "$$", "[$][$][A-Za-z]+By[A-Za-z]+([$][$]" HEX "{1,8}(_[0-9]+)?)" PART_END},
    {GENERATED_CLASS, 2, "$$SpringCGLIB$$", "[$][$]SpringCGLIB([$][$]FastClass)?([$][$][0-9]+)" PART_END},
    {GENERATED_METHOD, 1, "CGLIB$", "^CGLIB[$][^$]+([$][0-9]+)$"},

    /* Byte Buddy and its users. */
    {GENERATED_CLASS, 1, "$ByteBuddy$", "[$]ByteBuddy([$]" RANDOM8 ")" PART_END},
    {GENERATED_CLASS, 1, "$auxiliary$", "[$]auxiliary([$]" RANDOM8 ")" PART_END},
    {GENERATED_CLASS, 1, "$original$", "[$]original([$]" RANDOM8 ")" PART_END},
    {GENERATED_CLASS, 2, "Mock$", "[$](Mockito|Spock)Mock([$](" RANDOM8 "|[0-9]+))" PART_END},
    {GENERATED_CLASS, 2, "$Hibernate",
     "[$]Hibernate(Proxy|BasicProxy|Instantiator|AccessOptimizer[^$]*)([$]" RANDOM8 ")" PART_END},
    {GENERATED_METHOD, 1, "$accessor$", "[$]accessor([$]" RANDOM8 ")" PART_END},
    {GENERATED_METHOD, 1, "$original$", "[$]original([$]" RANDOM8 ")" PART_END},

    /* Javassist, which older Hibernate uses. */
    {GENERATED_CLASS, 1, "_$$_jvst", "_[$][$]_jvst(" HEX "+_" HEX "+)" PART_END},
    {GENERATED_CLASS, 1, "_$$_javassist_", "_[$][$]_javassist(_" HEX "+)" PART_END},

    /* Serializers and mappers: Jackson's Afterburner, fastjson, Spring Data, Orika, MVEL and Dubbo. */
    {GENERATED_CLASS, 3, "4Jackson", "[$](Access|Creator)4Jackson(Serializer|Deserializer)(" HEX "{1,8})$"},
    {GENERATED_CLASS, 3, "ASM", "(^|/)(ASMSerializer|FastjsonASMDeserializer)(_[0-9]+)_[A-Za-z]"},
    {GENERATED_CLASS, 2, "G_", "(^|/)O[RW]G(_[0-9]+)_[0-9]+_[A-Za-z]"},
    {GENERATED_CLASS, 1, "_Accessor_", "_Accessor(_[0-9a-z]{5,7})$"},
    {GENERATED_CLASS, 1, "_Instantiator_", "_Instantiator(_[0-9a-z]{5,7})$"},
    {GENERATED_CLASS, 2, "Orika_", "Orika_.*(Mapper|ObjectFactory)([0-9]{9,}[$][0-9]+)$"},
    {GENERATED_CLASS, 1, "ASMAccessorImpl_", "ASMAccessorImpl(_[0-9]{9,})$"},
    {GENERATED_CLASS, 2, "Dubbo", "Dubbo(Wrap|Proxy)([0-9]+)$"},

    /* Groovy names a script by the time and the hash of its text, which stays. Scala's toolbox draws a UUID. */
    {GENERATED_CLASS, 1, "script1", "^script(1[0-9]{12})[0-9]+" PART_END},
    {GENERATED_CLASS, 1, "_groovyProxy", "([0-9]+)_groovyProxy$"},
    {GENERATED_CLASS, 1, "__wrapper$", "__wrapper[$][0-9]+([$]" HEX "{32})"},

    /*
     * Libraries that were unpacked from a jar: with a UUID (snappy, SQLite), a long in hexadecimal (Jansi, JLine), or
     * the digits of File.createTempFile() or of the time (Netty, RocksDB, lz4, zstd-jni, JNA, Conscrypt).
     */
    {GENERATED_LIBRARY, 1, " (deleted)", "( [(]deleted[)])$"},
    {GENERATED_LIBRARY, 1, NULL, "([-_]?" HEX "{8}(-" HEX "{4}){3}-" HEX "{12})"},
    {GENERATED_LIBRARY, 1, "-lib", "(-" HEX "{12,16})-lib"},
    {GENERATED_LIBRARY, 2, NULL, "(x86_64|aarch_?64|amd64|arm64|linux64)([0-9]{13,})"},
    {GENERATED_LIBRARY, 1, NULL, "([-_]?[0-9]{15,})"},
    {GENERATED_LIBRARY, 1, NULL, "[^-_0-9]([-_]?1[0-9]{12})[^0-9]"},
};

/* Return: NULL when out of memory. Most programs need few of the rules, so each is compiled when first used. */
static const regex_t *compiled(size_t index)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static regex_t patterns[COUNT_OF(rules)];
    static bool ready[COUNT_OF(rules)];

    pthread_mutex_lock(&lock);
    if (!ready[index])
        ready[index] = regcomp(&patterns[index], rules[index].pattern, REG_EXTENDED) == 0;
    const regex_t *pattern = ready[index] ? &patterns[index] : NULL;
    pthread_mutex_unlock(&lock);
    return pattern;
}

static bool has_long_hex_number(const char *name, size_t size)
{
    size_t run = 0;
    for (size_t i = 0; i < size && run < 12; i++)
        run = isxdigit((uint8_t)name[i]) ? run + 1 : 0;
    return run == 12;
}

static bool has_mark(const struct rule *rule, const char *name, size_t size)
{
    return rule->mark ? memmem(name, size, rule->mark, strlen(rule->mark)) != NULL : has_long_hex_number(name, size);
}

bool generated_may_be(enum generated_kind kind, const char *name, size_t size)
{
    bool is_plain = kind != GENERATED_LIBRARY;
    for (size_t i = 0; i < size && is_plain; i++)
        is_plain = name[i] != '$' && (kind == GENERATED_METHOD || (name[i] != '_' && !isdigit((uint8_t)name[i])));
    for (size_t i = 0; i < COUNT_OF(rules) && !is_plain && size <= LONGEST_NAME; i++) {
        if (rules[i].kind == kind && has_mark(&rules[i], name, size))
            return true;
    }
    return false;
}

/* Byte Buddy's own words that are as long as its random ones. */
static bool is_own_word(const char *part, size_t size)
{
    return size == strlen("$accessor") &&
           (memcmp(part, "$accessor", size) == 0 || memcmp(part, "$original", size) == 0);
}

static bool apply(size_t index, struct buffer *name)
{
    const char *text = buffer_text(name);
    regmatch_t groups[4];

    if (name->failed || !has_mark(&rules[index], text, name->size))
        return false;
    const regex_t *pattern = compiled(index);
    name->failed = !pattern;
    if (!pattern || regexec(pattern, text, COUNT_OF(groups), groups, 0) != 0)
        return false;
    const regmatch_t cut = groups[rules[index].cut];
    if (is_own_word(text + cut.rm_so, (size_t)(cut.rm_eo - cut.rm_so)))
        return false;
    memmove(name->data + cut.rm_so, name->data + cut.rm_eo, name->size - (size_t)cut.rm_eo);
    name->size -= (size_t)(cut.rm_eo - cut.rm_so);
    return true;
}

void generated_make_stable(enum generated_kind kind, struct buffer *name)
{
    /* A generated class may be generated from in turn, so one name can have several such parts. */
    for (bool changed = name->size <= LONGEST_NAME; changed;) {
        changed = false;
        for (size_t i = 0; i < COUNT_OF(rules); i++)
            changed |= rules[i].kind == kind && apply(i, name);
    }
}
