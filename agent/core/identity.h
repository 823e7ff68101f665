/* Who this JVM is. */
#ifndef AGENT_CORE_IDENTITY_H
#define AGENT_CORE_IDENTITY_H

#include "agent/hotspot/jvmti.h"
#include "conf/conf.h"
#include "ring/file.h"

/* Every JVM inherits JAVA_TOOL_OPTIONS. Return: whether this is one of the JDK's own brief tools, or `java -version`.
 */
bool identity_is_brief_tool(jvmtiEnv *jvmti);

/* Return: 8, 11, 17 and so on; 0 if it cannot be told. */
uint32_t identity_java_version(jvmtiEnv *jvmti);

/* Names the service after the main class or jar, unless it has a name. */
void identity_name_service(jvmtiEnv *jvmti, struct conf *conf);

/* Publishes the resource attributes. */
void identity_publish(jvmtiEnv *jvmti, const struct conf *conf, const struct ring_file *file);

#endif
