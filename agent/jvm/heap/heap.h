/*
 * Reading Java objects behind the collector's back: no barrier runs and nothing is written.
 *
 * An address is good only until its object moves. So bracket the reads with heap_begin() and heap_unmoved(), and since
 * ZGC and Shenandoah move objects outside pauses, follow the references a second time and demand the same addresses.
 *
 * Context: signal handler, once heap_start() has succeeded. An object of 0 is null, or one that could not be read.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call once the JVM is running. Return: whether this heap can be read. */
bool heap_start(void);

/* Whether objects move only while the world is stopped. */
bool heap_moves_in_pauses(void);

/* Return: false if a collection has stopped the world; objects may then be half moved. */
bool heap_begin(uint32_t *collections);

/* Whether no pause has moved anything since heap_begin(). */
bool heap_unmoved(uint32_t collections);

/* The object that the OopHandle at this address refers to. */
uintptr_t heap_handle(uintptr_t address);

/* Of a jweak, under a collector that clears them in its pauses. */
bool heap_weak_is_cleared(uintptr_t reference);

/* The object that a field refers to. */
uintptr_t heap_field(uintptr_t object, uint32_t offset);

/* The object's Klass. */
uintptr_t heap_class(uintptr_t object);

/* The same from one read of the header, which cannot lead elsewhere. It may be anything unless heap_unmoved(). */
uintptr_t heap_class_in_place(uintptr_t object);

/* An array's length, the address of its elements, and the object that an element refers to. */
uint32_t heap_array_length(uintptr_t array);
uintptr_t heap_array_start(uintptr_t array);
uintptr_t heap_array_element(uintptr_t array, uint32_t index);
uint32_t heap_reference_size(void);

/* Where a class that has only references keeps its first. */
uint32_t heap_first_reference(void);
