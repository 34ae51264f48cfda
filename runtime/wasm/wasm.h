/* What the files of this folder share. */
#ifndef INGOT_RUNTIME_WASM_WASM_H_
#define INGOT_RUNTIME_WASM_WASM_H_

#include "ingot/wasm.h"
#include "ingot/wasm_abi.h"
#include "runtime/internal.h"

#pragma GCC visibility push(hidden)

/* The addresses of two weak symbols, either of which may provide an import. */
typedef struct Providers {
  IngotWasmModule* module;
  void* in_c;
} Providers;

typedef struct Instance Instance;

struct IngotWasmItem {
  const Instance* instance; /* That can call or read it, by `request`. */
  uint32_t request;
  IngotWasmText signature;
  IngotWasmType type;
  IngotRef object; /* Static, so it never moves. 0 for a memory. */
  IngotMemory* memory;
};

struct Instance {
  Instance* next;
  IngotWasmModule* module;
  bool is_linked;
  /* What the module has described. */
  const IngotWasmDescription* description;
  const IngotWasmImport* imports;
  const IngotWasmExport* exports;
  const IngotWasmLimits* limits;
  const IngotWasmDefinedType* types;
  const Providers* providers;
  IngotMemory** memories;
  IngotRef* imported_objects;
  const IngotRef* exported_objects;
  IngotWasmItem* imported;
  IngotWasmItem* exported;
};

static inline const char* text_of(const Instance* instance, IngotWasmText text) {
  return (const char*)instance->description + text.offset;
}

/* instances.c */
const Instance* ingot_wasm_instance(IngotWasmModule* module);
/* Null if there is none. */
const IngotWasmItem* ingot_wasm_find(const Instance* instance, const char* name, size_t bytes);

/* imports.c: fills in `imported`, and what the module's code reads. */
void ingot_wasm_link(Instance* instance);
/* Traps with a message. */
__attribute__((noreturn, format(printf, 1, 2))) void ingot_wasm_refuse(const char* format, ...);

/* types.c */
void ingot_wasm_add_types(const IngotWasmDefinedType* types, size_t count);
/* Whether an item of the first type may be imported as the second. */
bool ingot_wasm_matches(IngotWasmType actual, IngotWasmType wanted);

#pragma GCC visibility pop

#endif /* INGOT_RUNTIME_WASM_WASM_H_ */
