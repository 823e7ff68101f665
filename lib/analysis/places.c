#include "lib/analysis/places.h"

#include <stdlib.h>
#include <string.h>

#include "lib/analysis/application.h"
#include "lib/util/text.h"
#include "lib/window/names.h"

enum {
    INNER_FRAMES = 4,
};

struct place_method {
    const char *name; /* NULL until it is shown */
    unsigned traits;
    bool is_known, is_jdk;
};

/* Each name is a prefix. A class of "*" is any Java class, and "" is native code. */
static const struct {
    const char *class_name, *method;
    enum trait trait;
} marks[] = {
    {"java/util/concurrent/locks/Reentrant", "lock", IS_LOCK},
    {"java/util/concurrent/locks/Reentrant", "tryLock", IS_LOCK},
    {"java/util/concurrent/locks/StampedLock", "acquire", IS_LOCK},

    {"java/util/concurrent/ThreadPoolExecutor", "getTask", IS_IDLE},
    {"org/apache/tomcat/util/threads/ThreadPoolExecutor", "getTask", IS_IDLE},
    {"java/util/concurrent/ForkJoinPool", "awaitWork", IS_IDLE},
    {"java/util/concurrent/DelayScheduler", "loop", IS_IDLE},
    {"java/lang/VirtualThread", "unblockVirtualThreads", IS_IDLE},
    {"sun/nio/ch/Poller", "", IS_IDLE},
    {"java/lang/Thread", "join", IS_IDLE},
    {"java/lang/ref/Reference", "", IS_IDLE},
    {"java/lang/ProcessHandleImpl", "waitForProcessExit", IS_IDLE},
    {"java/net/ServerSocket", "accept", IS_IDLE},
    {"sun/nio/ch/ServerSocketChannelImpl", "accept", IS_IDLE},
    {"sun/nio/ch/SelectorImpl", "lockAndDoSelect", IS_IDLE},
    {"sun/nio/ch/EPoll", "wait", IS_IDLE},
    {"sun/nio/ch/EPoll", "epollWait", IS_IDLE},
    {"sun/nio/fs/AbstractWatchService", "", IS_IDLE},
    {"sun/nio/fs/LinuxWatchService", "poll", IS_IDLE},
    {"io/netty/channel/epoll/Native", "epollWait", IS_IDLE},
    /* Reading a thread's CPU clock never blocks, but it is where the kernel takes the CPU away. */
    {"sun/management/ThreadImpl", "getThreadTotalCpuTime", IS_IDLE},

    {"jakarta/servlet/http/HttpServlet", "service", IS_SERVING},
    {"javax/servlet/http/HttpServlet", "service", IS_SERVING},
    {"org/apache/catalina/connector/CoyoteAdapter", "service", IS_SERVING},
    {"org/eclipse/jetty/server/Server", "handle", IS_SERVING},
    {"io/undertow/server/Connectors", "executeRootHandler", IS_SERVING},
    {"com/sun/net/httpserver/Filter$Chain", "doFilter", IS_SERVING},
    {"io/netty/channel/AbstractChannelHandlerContext", "fireChannelRead", IS_SERVING},
    {"io/grpc/stub/ServerCalls", "", IS_SERVING},
    {"io/vertx/ext/web/impl/RouteState", "handleContext", IS_SERVING},
    {"io/helidon/webserver/http/HttpRouting", "route", IS_SERVING},
    {"org/jboss/resteasy/reactive/server/handlers/InvocationHandler", "handle", IS_SERVING},
    {"org/glassfish/jersey/server/ServerRuntime", "process", IS_SERVING},
    {"org/springframework/messaging/handler/invocation/InvocableHandlerMethod", "", IS_SERVING},

    {"java/util/concurrent/Semaphore", "", IS_POOL},
    {"*", "borrow", IS_POOL},
    {"*", "getConnection", IS_POOL},
    {"*", "lease", IS_POOL},
    {"*", "acquireEndpoint", IS_POOL},
    {"java/util/concurrent/ArrayBlockingQueue", "take", IS_QUEUE},
    {"java/util/concurrent/ArrayBlockingQueue", "poll", IS_QUEUE},
    {"java/util/concurrent/Linked", "take", IS_QUEUE},
    {"java/util/concurrent/Linked", "poll", IS_QUEUE},
    {"java/util/concurrent/PriorityBlockingQueue", "", IS_QUEUE},
    {"java/util/concurrent/DelayQueue", "", IS_QUEUE},
    {"java/util/concurrent/SynchronousQueue", "take", IS_QUEUE},
    {"java/util/concurrent/SynchronousQueue", "poll", IS_QUEUE},
    {"jdk/internal/net/http/HttpClientImpl", "send", IS_REMOTE},
    {"io/grpc/stub/ClientCalls", "blocking", IS_REMOTE},
    {"io/lettuce/core/internal/Futures", "await", IS_REMOTE},
    {"java/io/FileInputStream", "read", IS_INPUT},

    {"", "CompileBroker::compiler_thread_loop", IS_COMPILER},
    {"org/springframework/boot/SpringApplication", "run", IS_STARTING},
    {"org/springframework/boot/SpringApplication", "callRunner", IS_STARTED},
    {"org/apache/catalina/startup/Catalina", "load", IS_STARTING},
    {"org/apache/catalina/startup/HostConfig", "deploy", IS_STARTING},
    {"io/quarkus/runtime/Application", "start", IS_STARTING},
    {"io/micronaut/runtime/Micronaut", "start", IS_STARTING},
    {"java/lang/ClassLoader", "loadClass", IS_LOADING},
    {"java/lang/ClassLoader", "defineClass", IS_LOADING},
    {"java/lang/invoke/MethodHandleNatives", "link", IS_LOADING},
    {"java/lang/Runtime", "gc", IS_COLLECTING},
    {"java/lang/Thread", "dumpThreads", IS_DUMPING},
    {"sun/management/ThreadImpl", "dumpThreads", IS_DUMPING},
    {"sun/management/ThreadImpl", "getThreadInfo", IS_DUMPING},
    {"sun/management/ThreadImpl", "find", IS_DUMPING},
    {"com/sun/management/internal/HotSpotDiagnostic", "dump", IS_DUMPING},
    {"com/sun/management/internal/DiagnosticCommandImpl", "execute", IS_DUMPING},
    {"java/lang/Thread", "start0", IS_SPAWNING},
    {"java/util/concurrent/ThreadPoolExecutor", "addWorker", IS_SPAWNING},
    {"java/util/Timer", "<init>", IS_SPAWNING},
    {"java/lang/Throwable", "", IS_THROWING},
};

const char *places_name(struct intern *names, const char *text)
{
    uint32_t id = intern_add(names, text, strlen(text));
    return id ? intern_key(names, id) : "";
}

static bool is_marked_class(const char *class_name, const char *mark)
{
    return *mark == '*' ? *class_name : *class_name == *mark && text_starts_with(class_name, mark);
}

static struct place_method *method_at(const struct places *places, uint32_t frame)
{
    const struct window *window = places->window;
    uint32_t id = window_frame(window, frame)->method;
    struct place_method *method = &places->methods[id];
    if (method->is_known)
        return method;
    const char *class_name = window_string(window, window_method(window, id)->class_name);
    const char *name = window_string(window, window_method(window, id)->name);
    method->is_known = true;
    method->is_jdk = text_starts_with(class_name, "java/") || text_starts_with(class_name, "jdk/") ||
                     text_starts_with(class_name, "sun/") || text_ends_with(class_name, "$$Lambda");
    method->traits = *class_name ? IS_JAVA : 0;
    if (application_has_class(window_setting(window, APPLICATION_SETTING), class_name))
        method->traits |= IS_OWN;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (is_marked_class(class_name, marks[i].class_name) && text_starts_with(name, marks[i].method))
            method->traits |= marks[i].trait;
    }
    return method;
}

/* Indexes into a stack; each is its depth if there is no such frame. */
struct landmarks {
    size_t leaf, library, inner, handler, outer;
};

static struct landmarks survey(const struct places *places, struct window_stack stack, unsigned *traits)
{
    const size_t none = stack.depth;
    struct landmarks at = {none, none, none, none, none};
    for (size_t i = 0; i < stack.depth; i++) {
        const struct place_method *method = method_at(places, stack.frames[i]);
        if ((method->traits & IS_JAVA) && at.leaf == none)
            at.leaf = i;
        if ((method->traits & IS_JAVA) && !method->is_jdk && at.library == none)
            at.library = i;
        /* A filter of the application's is not to blame for what the server does inside it. */
        if ((method->traits & IS_OWN) && (at.inner != none || !(*traits & IS_SERVING))) {
            at.inner = at.inner == none ? i : at.inner;
            at.handler = *traits & IS_SERVING ? at.handler : i;
            at.outer = i;
        }
        /* What waits for work is at the top of a stack, and may itself call the application. */
        *traits |= method->traits & ~(unsigned)(at.inner < i ? IS_OWN | IS_IDLE : IS_OWN);
    }
    *traits |= at.inner == none ? 0 : IS_OWN;
    *traits &= ~(unsigned)((*traits & IS_SERVING ? IS_IDLE : 0) | (*traits & IS_STARTED ? IS_STARTING : 0));
    at.leaf = at.leaf == none ? 0 : at.leaf;
    return at;
}

static const char *name_at(struct places *places, uint32_t frame)
{
    struct place_method *method = method_at(places, frame);
    if (!method->name) {
        places->text.size = 0;
        names_append_method(&places->text, places->window, window_frame(places->window, frame)->method);
        method->name = places_name(places->names, buffer_text(&places->text));
    }
    return method->name;
}

/* The application's frames and the one that it called, or all of them if it has none. */
static uint32_t number_call(struct places *places, const struct place *place)
{
    const char *key[PLACE_FRAMES + 1] = {NULL};
    size_t count = 1;
    for (size_t i = (place->traits & IS_OWN) && place->guilty ? place->guilty - 1 : 0; i < place->depth; i++)
        key[count++] = place->frames[i].name;
    return intern_add(places->names, (const void *)key, count * sizeof(*key));
}

/* The frame that the application called. Proxies and lambdas between the two say nothing. */
static size_t find_callee(struct places *places, struct window_stack stack, const struct landmarks *at)
{
    size_t callee = at->inner > at->leaf ? at->inner - 1 : at->leaf;
    while (callee > at->leaf && strstr(name_at(places, stack.frames[callee]), "$$"))
        callee--;
    return callee;
}

static void fold(struct places *places, struct window_stack stack, struct place *place)
{
    const struct landmarks at = survey(places, stack, &place->traits);
    const bool has_own = place->traits & IS_OWN;
    const size_t callee = has_own ? find_callee(places, stack, &at) : at.leaf;
    size_t callers = 0;
    size_t previous = at.leaf;
    for (size_t i = at.leaf; i < stack.depth && place->depth < PLACE_FRAMES; i++) {
        const struct place_method *method = method_at(places, stack.frames[i]);
        const bool is_own = has_own && (method->traits & IS_OWN);
        const bool is_caller = has_own ? is_own : i > at.leaf && (at.library == stack.depth || !method->is_jdk);
        const bool is_landmark = i == at.leaf || i == at.library || i == callee || i == at.handler || i == at.outer;
        if (!is_landmark && (!is_caller || callers >= INNER_FRAMES))
            continue;
        const char *name = name_at(places, stack.frames[i]);
        if (i != at.inner && place_has(place, name))
            continue;
        const int32_t line = window_frame(places->window, stack.frames[i])->line;
        callers += is_caller;
        place->guilty = i == (has_own ? at.inner : at.library) ? place->depth : place->guilty;
        place->library = i == at.library ? name : place->library;
        place->frames[place->depth++] =
            (struct place_frame){name, line > 0 ? line : 0, (uint16_t)(i > previous ? i - previous - 1 : 0), is_own};
        previous = i;
    }
    place->call = number_call(places, place);
}

const struct place *places_find(struct places *places, uint32_t stack)
{
    static const struct place nowhere;
    if (!places->numbers && !places->names->failed) {
        places->methods = calloc((size_t)places->window->methods.count + 1, sizeof(*places->methods));
        places->numbers = calloc((size_t)places->window->stacks.count + 1, sizeof(*places->numbers));
    }
    places->names->failed |= !places->methods || !places->numbers || places->text.failed;
    if (places->names->failed || !stack || stack > places->window->stacks.count)
        return &nowhere;
    if (!places->numbers[stack]) {
        struct place *place = array_push(&places->list);
        if (!place) {
            places->names->failed = true;
            return &nowhere;
        }
        fold(places, window_stack(places->window, stack), place);
        places->numbers[stack] = (uint32_t)places->list.count;
    }
    return &places->list.items[places->numbers[stack] - 1];
}

void places_release(struct places *places)
{
    free(places->methods);
    free(places->numbers);
    free(places->list.items);
    buffer_release(&places->text);
}

bool place_has(const struct place *place, const char *method)
{
    for (size_t i = 0; i < place->depth; i++) {
        if (place->frames[i].name == method)
            return true;
    }
    return false;
}

static size_t class_length(const char *method)
{
    const char *dot = strrchr(method, '.');
    size_t whole = dot ? (size_t)(dot - method) : 0;
    size_t outer = strcspn(method, "$");
    return outer < whole ? outer : whole;
}

bool place_same_class(const char *method, const char *other)
{
    size_t length = method && other ? class_length(method) : 0;
    return length && length == class_length(other) && memcmp(method, other, length) == 0;
}
