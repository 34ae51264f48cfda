/* Finds a module's imports among the exports of others, or in C. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/wasm/wasm.h"

enum { kMostMessageBytes = 1000, kMostShownBytes = 200, kMostNarrowPages = 1 << 16 };

typedef struct Registration {
  struct Registration* next;
  IngotWasmModule* module;
  size_t bytes;
  char name[];
} Registration;

static Registration* registrations; /* The newest first. */

void ingot_wasm_refuse(const char* format, ...) {
  char message[kMostMessageBytes];
  va_list rest;
  va_start(rest, format);
  vsnprintf(message, sizeof(message), format, rest);
  va_end(rest);
  /* Names come from the module, and go to a terminal. */
  for (char* letter = message; *letter != '\0'; ++letter) {
    if ((unsigned char)*letter < ' ' || *letter == '\x7F') *letter = '?';
  }
  ingot_trap(message);
}

void ingot_wasm_register(const char* name, size_t name_bytes, IngotWasmModule* module) {
  Registration* added = or_out_of_memory(malloc(sizeof(Registration) + name_bytes));
  *added = (Registration){registrations, module, name_bytes};
  memcpy(added->name, name, name_bytes);
  registrations = added;
}

static IngotWasmModule* find_registered(const char* name, size_t bytes) {
  for (const Registration* each = registrations; each != NULL; each = each->next) {
    if (each->bytes == bytes && memcmp(each->name, name, bytes) == 0) return each->module;
  }
  return NULL;
}

static int shown_bytes(IngotWasmText text) { return (int)smaller(text.bytes, kMostShownBytes); }

static __attribute__((noreturn)) void refuse(const Instance* instance,
                                             const IngotWasmImport* import, const char* fault,
                                             const char* advice) {
  ingot_wasm_refuse(
      "%s \"%.*s\" \"%.*s\"%s%.*s", fault, shown_bytes(import->module),
      text_of(instance, import->module), shown_bytes(import->name), text_of(instance, import->name),
      advice, *advice != '\0' ? shown_bytes(import->symbol) : 0, text_of(instance, import->symbol));
}

/* The module's own stub calls a function, and its own cell gets the value of a global. */
static IngotWasmItem take_from_c(const Instance* instance, size_t index) {
  const IngotWasmImport* import = &instance->imports[index];
  void* symbol = instance->providers[index].in_c;
  if (import->symbol.bytes == 0) refuse(instance, import, "no module exports the import", "");
  if (symbol == NULL) refuse(instance, import, "unknown import", "; C could define ");
  IngotWasmItem item = {.type = import->type, .object = instance->imported_objects[index]};
  if (import->type.kind == INGOT_WASM_GLOBAL) {
    const bool is_wide = import->type.code == INGOT_WASM_I64 || import->type.code == INGOT_WASM_F64;
    memcpy((void*)item.object, symbol, is_wide ? sizeof(int64_t) : sizeof(int32_t));
  } else if (import->type.kind == INGOT_WASM_MEMORY) {
    item.memory = ((IngotMemory * (*)(void)) symbol)();
    if (item.memory == NULL) refuse(instance, import, "C gave no memory for the import", "");
    item.type.most = ingot_most_pages(item.memory);
    item.type.is_mutable_or_wide |= item.type.most > kMostNarrowPages;
  }
  return item;
}

static IngotWasmItem find_import(const Instance* instance, size_t index) {
  const IngotWasmImport* import = &instance->imports[index];
  IngotWasmModule* module =
      find_registered(text_of(instance, import->module), import->module.bytes);
  if (module == NULL) module = instance->providers[index].module;
  if (module == NULL) return take_from_c(instance, index);
  const IngotWasmItem* item = ingot_wasm_find(ingot_wasm_instance(module),
                                              text_of(instance, import->name), import->name.bytes);
  if (item != NULL) return *item;
  if (instance->providers[index].in_c == NULL) refuse(instance, import, "unknown import", "");
  return take_from_c(instance, index);
}

/* A table or a memory may have grown. */
static IngotWasmType present_type(const IngotWasmItem* item) {
  IngotWasmType type = item->type;
  if (type.kind == INGOT_WASM_TABLE) type.least = ((const IngotWasmTable*)item->object)->size;
  if (item->memory != NULL) type.least = ingot_memory_bytes(item->memory) / INGOT_MEMORY_PAGE_BYTES;
  return type;
}

void ingot_wasm_link(Instance* instance) {
  for (size_t index = 0; index < instance->description->imports; ++index) {
    const IngotWasmImport* import = &instance->imports[index];
    const IngotWasmItem item = find_import(instance, index);
    if (!ingot_wasm_matches(present_type(&item), import->type)) {
      refuse(instance, import, "incompatible import type of", "");
    }
    instance->imported[index] = item;
    ingot_store(&instance->imported_objects[index], item.object);
    if (item.memory != NULL) instance->memories[import->memory] = item.memory;
  }
}
