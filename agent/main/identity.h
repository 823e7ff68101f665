/* Who this JVM is. */
#pragma once

#include "agent/jvm/jvmti.h"
#include "conf/conf.h"
#include "ring/file.h"

/* Every JVM inherits JAVA_TOOL_OPTIONS. Return: whether this is one of the JDK's brief tools, or `java -version`. */
bool identity_is_brief_tool(jvmtiEnv *jvmti);

/* Return: 8, 11, 17 and so on; 0 if it cannot be told. */
uint32_t identity_java_version(jvmtiEnv *jvmti);

/* Names the service, unless it has a name, and publishes the resource attributes as schema/resource.h says. */
void identity_publish(jvmtiEnv *jvmti, struct conf *conf, const struct ring_file *file);
