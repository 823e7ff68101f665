#include "lib/analysis/application.h"

#include <stdlib.h>
#include <string.h>

#include "base/slice.h"

/* clang-format off */
static const char *const well_known[] = {
    /* The JDK, languages and agents */
    "java", "javax", "jdk", "sun", "com.sun", "jakarta", "org.w3c", "org.xml", "org.graalvm",
    "kotlin", "kotlinx", "scala", "groovy", "org.codehaus", "clojure", "org.jruby",
    "ringprof", "io.opentelemetry", "io.micrometer", "io.prometheus", "com.codahale", "brave", "zipkin2",
    "datadog", "com.newrelic", "co.elastic", "io.sentry",
    /* Servers and frameworks */
    "org.apache", "org.springframework", "org.eclipse", "org.glassfish", "org.jboss", "org.wildfly", "org.xnio",
    "io.undertow", "io.netty", "io.vertx", "io.quarkus", "io.smallrye", "io.micronaut", "io.helidon", "io.dropwizard",
    "io.ktor", "io.grpc", "io.reactivex", "reactor", "org.reactivestreams", "akka", "play", "zio", "cats", "graphql",
    "com.linecorp.armeria", "org.thymeleaf", "freemarker", "org.quartz", "io.github.resilience4j", "com.netflix",
    /* Data and clients */
    "org.hibernate", "org.jooq", "org.mybatis", "org.jdbi", "org.flywaydb", "liquibase", "com.zaxxer", "com.mchange",
    "io.agroal", "io.r2dbc", "org.h2", "org.hsqldb", "org.sqlite", "org.postgresql", "com.mysql", "org.mariadb",
    "oracle", "com.microsoft.sqlserver", "com.mongodb", "org.bson", "com.datastax", "redis.clients", "io.lettuce",
    "org.redisson", "com.hazelcast", "org.ehcache", "org.elasticsearch", "org.opensearch", "org.rocksdb",
    "com.rabbitmq", "okhttp3", "okio", "retrofit2", "feign", "software.amazon", "com.amazonaws", "com.azure",
    "com.google.api", "com.google.auth", "com.google.cloud",
    /* Libraries */
    "com.google.common", "com.google.gson", "com.google.inject", "com.google.protobuf", "com.fasterxml",
    "tools.jackson", "com.ctc.wstx", "org.yaml", "org.json", "com.esotericsoftware", "org.slf4j", "ch.qos",
    "com.github.benmanes", "com.github.luben", "org.xerial", "net.jpountz", "com.lmax", "org.jctools", "org.agrona",
    "it.unimi", "io.vavr", "org.joda", "org.antlr", "org.bouncycastle", "org.conscrypt", "io.jsonwebtoken",
    "com.nimbusds", "net.bytebuddy", "net.sf.cglib", "javassist", "org.objectweb", "org.aspectj", "org.junit",
    "org.testng", "org.mockito", "org.gradle", "org.openjdk",
};
/* clang-format on */

/* These have the application's package, but no line of its source. */
static const char *const generated[] = {"$$Lambda",   "CGLIB$$",      "$$EnhancerBy", "$HibernateProxy",
                                        "$ByteBuddy", "_ClientProxy", "$Proxy"};

/* Whether the class is `prefix`, or is inside the package or class of that name. */
static bool is_under(const char *class_name, struct slice prefix)
{
    while (prefix.length && strchr(".*/", prefix.at[prefix.length - 1]))
        prefix.length--;
    for (size_t i = 0; i < prefix.length; i++) {
        if (class_name[i] != (prefix.at[i] == '.' ? '/' : prefix.at[i]))
            return false;
    }
    return !prefix.length || strchr("/$", class_name[prefix.length]);
}

bool application_has_class(const char *packages, const char *class_name)
{
    bool own = class_name[0];
    if (packages && packages[0]) {
        own = false;
        for (struct slice rest = slice_of(packages); class_name[0] && rest.length && !own;)
            own = is_under(class_name, slice_take(&rest, "+"));
    } else {
        for (size_t i = 0; i < COUNT_OF(well_known) && own; i++)
            own = class_name[0] != well_known[i][0] || !is_under(class_name, slice_of(well_known[i]));
    }
    for (size_t i = 0; i < COUNT_OF(generated) && own; i++)
        own = !strstr(class_name, generated[i]);
    return own;
}

bool *application_methods(const struct window *window)
{
    const char *packages = window_setting(window, APPLICATION_SETTING);
    bool *own = calloc((size_t)window->methods.count + 1, sizeof(*own));
    for (uint32_t method = 1; own && method <= window->methods.count; method++)
        own[method] = application_has_class(packages, window_string(window, window_method(window, method)->class_name));
    return own;
}
