/* Names as the libraries themselves make them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "lib/window/names.h"
#include "tests/unit/window_fixture.h"

/* A name, and what it becomes; NULL if it stays. */
typedef const char *const name_pair[2];

static const char *as_class(struct window *window, const char *name)
{
    return window_string(window, window_add_class_name(window, name, strlen(name)));
}

static const char *as_method(struct window *window, const char *name)
{
    const struct window_method method = {.class_name = window_add_string(window, "Shop"),
                                         .name = window_add_string(window, name)};
    return window_string(window, window_method(window, window_add_method(window, &method))->name);
}

static const char *as_library(struct window *window, const char *path)
{
    const uint32_t mapping =
        window_add_mapping(window, &(struct window_mapping){.path = window_add_string(window, path)});
    assert_string_equal(window_string(window, window_mapping(window, mapping)->path), path);
    return names_library(window, mapping);
}

static void assert_names(const char *(*stable)(struct window *, const char *), name_pair *names, size_t count)
{
    struct window *window = fixture_empty_window();
    for (size_t i = 0; i < count; i++) {
        const char *expected = names[i][1] ? names[i][1] : names[i][0];
        assert_string_equal(stable(window, names[i][0]), expected);
        assert_string_equal(stable(window, expected), expected);
    }
    window_free(window);
}

static void classes_lose_what_their_generators_drew(void **state)
{
    static name_pair names[] = {
        {"a/Shop$$EnhancerByCGLIB$$98b7a4d0", "a/Shop$$EnhancerByCGLIB"},
        {"a/Shop$$EnhancerBySpringCGLIB$$8b7a4d0_2$$FastClassBySpringCGLIB$$e432c31a",
         "a/Shop$$EnhancerBySpringCGLIB$$FastClassBySpringCGLIB"},
        {"a/Shop$$SpringCGLIB$$0", "a/Shop$$SpringCGLIB"},
        {"a/Shop$$SpringCGLIB$$FastClass$$1", "a/Shop$$SpringCGLIB$$FastClass"},
        {"a/Shop$$EnhancerByGuice$$932545$$Lambda$121/0x00000008002d0c40", "a/Shop$$EnhancerByGuice$$Lambda"},
        {"a/Shop$$FastClassByGuice$$1a2b3c/0x00000008002d0c40", "a/Shop$$FastClassByGuice"},
        {"a/Shop_0x00007f1c4c000a00$$Lambda+0x00007f1c4c000c00", "a/Shop$$Lambda"},
        {"[[La/Shop$ByteBuddy$WlI95GAd;", "[[La/Shop$ByteBuddy;"},
        {"a/Shop$MockitoMock$goM5lv2x$auxiliary$mUNevKLE", "a/Shop$MockitoMock$auxiliary"},
        {"a/Shop$MockitoMock$1791741888", "a/Shop$MockitoMock"},
        {"a/Order$HibernateProxy$Zx81KqPa", "a/Order$HibernateProxy"},
        {"a/Order_$$_jvstbfb_1a", "a/Order_$$_jvst"},
        {"a/Order_$$_javassist_12", "a/Order_$$_javassist"},
        {"a/Order$Access4JacksonDeserializer3fa1c2d9", "a/Order$Access4JacksonDeserializer"},
        {"com/alibaba/fastjson/serializer/ASMSerializer_12_Order",
         "com/alibaba/fastjson/serializer/ASMSerializer_Order"},
        {"com/alibaba/fastjson2/writer/OWG_7_3_Order", "com/alibaba/fastjson2/writer/OWG_3_Order"},
        {"a/Order_Accessor_k3x9zq", "a/Order_Accessor"},
        {"a/Orika_Dto_Order_Mapper88273645519$0", "a/Orika_Dto_Order_Mapper"},
        {"ASMAccessorImpl_17917418881700000000000", "ASMAccessorImpl"},
        {"a/ShopDubboWrap3", "a/ShopDubboWrap"},
        {"script1700000000123456789$_run_closure1", "script456789$_run_closure1"},
        {"Shop12_groovyProxy", "Shop_groovyProxy"},
        {"__wrapper$1$0f3a5c7e9b1d4f6a8c0e2b4d6f8a0c1e/__wrapper$1$0f3a5c7e9b1d4f6a8c0e2b4d6f8a0c1e$",
         "__wrapper$1/__wrapper$1$"},
        {"jdk/MHProxy3/Runnable+0x00007f1c4c000a00", "jdk/MHProxy/Runnable"},
    };
    (void)state;
    assert_names(as_class, names, COUNT_OF(names));
}

static void classes_that_truly_differ_stay_apart(void **state)
{
    static name_pair names[] = {
        {"a/Shop$Listener"},
        {"a/Shop$1$2"},
        {"a/Shop$deadbeef"},
        {"a/Shop$$anonfun$sortBy$1"},
        {"a/Shop$$anon$12"},
        {"a/Shop$pay$$inlined$sortedBy$1"},
        {"a/Shop$sortedByName$$inlined$let$1"},
        {"a/Shop$_pay_closure2"},
        {"clojure/core$map$fn__5935"},
        {"Script1"},
        {"Script_0f3a5c7e9b1d4f6a8c0e2b4d6f8a0c1e"},
        {"net/bytebuddy/ByteBuddy$Listener"},
        {"a/Order_Accessor_Factory"},
        {"java/lang/invoke/BoundMethodHandle$Species_LL"},
    };
    (void)state;
    assert_names(as_class, names, COUNT_OF(names));
}

static void methods_lose_what_their_generators_drew(void **state)
{
    static name_pair names[] = {
        {"pay$accessor$CYTVTXmk", "pay$accessor"},
        {"pay$original$6dan0qkC$accessor$PfGPl87C", "pay$original$accessor"},
        {"CGLIB$pay$3", "CGLIB$pay"},
        {"lambda$main$0"},
        {"access$100"},
        {"pay$default"},
    };
    (void)state;
    assert_names(as_method, names, COUNT_OF(names));
}

static void unpacked_libraries_keep_their_path_and_get_a_stable_name(void **state)
{
    static name_pair names[] = {
        {"/tmp/snappy-1.1.10-86e21f45-ccac-4d65-881e-f927a715f120-libsnappyjava.so", "snappy-1.1.10-libsnappyjava.so"},
        {"sqlite-3.46.1.0-8d8e9abd-e951-41b7-9b48-601123347091-libsqlitejdbc.so", "sqlite-3.46.1.0-libsqlitejdbc.so"},
        {"libnetty_transport_native_epoll_x86_6415865403553209442764.so (deleted)",
         "libnetty_transport_native_epoll_x86_64.so"},
        {"libconscrypt_openjdk_jni-linux-x86_6417985615581650000.so", "libconscrypt_openjdk_jni-linux-x86_64.so"},
        {"jansi-2.4.1-aaae24be7969d6d9-libjansi.so", "jansi-2.4.1-libjansi.so"},
        {"jna14329900237544216305.tmp", "jna.tmp"},
        {"liblz4-java-7365547004901999949.so", "liblz4-java.so"},
        {"libzstd-jni-1.5.6-416464580546259271144.so", "libzstd-jni-1.5.6.so"},
        {"librocksdbjni736554700490199994.so", "librocksdbjni.so"},
        {"libshop-1700000000123.so", "libshop.so"},
        {"libz.so.1.2.13"},
        {"libshop-20240101120000.so"},
        {"libstd-8c0e2b4d6f8a0c1e.so"},
        {"[vdso]"},
    };
    (void)state;
    assert_names(as_library, names, COUNT_OF(names));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_lose_what_their_generators_drew),
        cmocka_unit_test(classes_that_truly_differ_stay_apart),
        cmocka_unit_test(methods_lose_what_their_generators_drew),
        cmocka_unit_test(unpacked_libraries_keep_their_path_and_get_a_stable_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
