#include "agent/jvm/heap/containers.h"

#include "agent/jvm/structs.h"

#define CONTAINERS "jdk/internal/vm/ThreadContainers"
#define FLOCK "jdk/internal/misc/ThreadFlock"

struct member {
    uintptr_t class;
    uint32_t offset;
};

static struct {
    uint32_t mirror;                              /* in a Klass */
    uint32_t thread;                              /* in a JavaThread */
    uint32_t referent, scopes, previous_scope;    /* in a Reference, a Thread and a StackableScope */
    struct member root, registry;                 /* static */
    struct member executor, shared, scope, flock; /* each leads to a set, but `scope` to a flock */
} layout;

static bool learn_member(const struct reflection *with, const char *class_name, const char *name, struct member *member)
{
    jclass class = reflection_class(with, class_name);

    return reflection_field(with, class, name, &member->offset) && reflection_klass(with, class, &member->class);
}

static bool learn_static(const struct reflection *with, const char *class_name, const char *name, struct member *member)
{
    jclass class = reflection_class(with, class_name);

    return reflection_static_field(with, class, name, &member->offset) && reflection_klass(with, class, &member->class);
}

/* They are a preview, so a release that has changed them loses only their threads. */
static void learn_scopes(const struct reflection *with)
{
    if (!reflection_field(with, reflection_class(with, "java/lang/Thread"), "headStackableScopes", &layout.scopes) ||
        !reflection_field(with, reflection_class(with, "jdk/internal/vm/StackableScope"), "previous",
                          &layout.previous_scope) ||
        !learn_member(with, FLOCK, "threads", &layout.flock) ||
        !learn_member(with, FLOCK "$ThreadContainerImpl", "flock", &layout.scope))
        layout.scope.class = 0;
}

bool containers_learn(const struct reflection *with)
{
    const int32_t mirror = structs_offset("Klass::_java_mirror");
    const int32_t thread = structs_offset("JavaThread::_threadObj");

    layout.mirror = (uint32_t)mirror;
    layout.thread = (uint32_t)thread;
    learn_scopes(with);
    return mirror >= 0 && thread >= 0 &&
           learn_static(with, CONTAINERS "$RootContainer$TrackingRootContainer", "VTHREADS", &layout.root) &&
           learn_static(with, CONTAINERS, "CONTAINER_REGISTRY", &layout.registry) &&
           learn_member(with, "java/util/concurrent/ThreadPerTaskExecutor", "threads", &layout.executor) &&
           learn_member(with, "jdk/internal/vm/SharedThreadContainer", "virtualThreads", &layout.shared) &&
           reflection_field(with, reflection_class(with, "java/lang/ref/Reference"), "referent", &layout.referent);
}

/* The field is null until the program has had its class initialised. */
static void begin_at(struct path *path, struct member field)
{
    (void)path_begin(path, field.class + layout.mirror);
    (void)path_step(path, field.offset);
}

void containers_root(struct path *path)
{
    begin_at(path, layout.root);
}

void containers_registry(struct path *path)
{
    begin_at(path, layout.registry);
}

static bool step_if(struct path *path, struct member member)
{
    return member.class && heap_class(path->end.object) == member.class && path_step(path, member.offset);
}

static bool enter_scope(struct path *path)
{
    return step_if(path, layout.scope) && step_if(path, layout.flock);
}

/* A scope is registered only if its owner is in no set, which takes -Djdk.trackAllThreads=false. */
void containers_enter(struct path *registered)
{
    (void)path_step(registered, layout.referent);
    if (!step_if(registered, layout.executor) && !step_if(registered, layout.shared) && !enter_scope(registered))
        registered->end.object = 0;
}

bool containers_have_scopes(void)
{
    return layout.scope.class && class_is_initialised(layout.scope.class);
}

void containers_owner(struct path *path, uintptr_t java_thread)
{
    (void)path_begin(path, java_thread + layout.thread);
}

void containers_visit_scopes(struct path *owner, key_visitor *visit, void *context)
{
    for (uint32_t offset = layout.scopes; layout.scope.class && path_step(owner, offset);
         offset = layout.previous_scope) {
        const struct path_end scope = owner->end;

        if (enter_scope(owner))
            visit(owner, context);
        owner->end = scope;
    }
}
