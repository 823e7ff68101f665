/*
 * The sets in which the JDK lists its virtual threads, for its thread dumps. Each live one is in one set: the root's,
 * that of a registered container such as an executor, or that of a StructuredTaskScope, which only its owner refers to.
 *
 * Each function leaves the path at a key set, or at nothing. Context: as for heap.h, but for the learning.
 */
#pragma once

#include "agent/jvm/heap/key_set.h"

/* It loads some classes, and initialises none. */
bool containers_learn(const struct reflection *with);

void containers_root(struct path *path);

/* Its keys are what containers_enter() starts from. */
void containers_registry(struct path *path);
void containers_enter(struct path *registered);

/* Whether any thread can own a scope. */
bool containers_have_scopes(void);

/* Begins a path at a JavaThread's Thread. */
void containers_owner(struct path *path, uintptr_t java_thread);

/* Visits the set of each scope that the Thread has open. */
void containers_visit_scopes(struct path *owner, key_visitor *visit, void *context);
