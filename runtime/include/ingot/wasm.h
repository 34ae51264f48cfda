/* How C calls WebAssembly modules. `ingot compile --export-header` writes typed functions that use
   this. docs/wasm.md explains it.

   Each function that takes a module first instantiates it, and those that it imports, if that has
   not been done. So each collects, and may trap: see ingot/traps.h. */
#ifndef INGOT_WASM_H_
#define INGOT_WASM_H_

#include "ingot/runtime.h"
#include "ingot/traps.h"
#include "ingot/wasi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A compiled module is one such function: `ingot_module_NAME` for a library, and
   `ingot_wasm_program` for the program. Only the runtime calls it. */
typedef void IngotWasmModule(int32_t request, void* data);

typedef struct IngotWasmVector {
  uint64_t low, high;
} IngotWasmVector;

typedef union IngotWasmValue {
  int32_t i32;
  int64_t i64;
  float f32;
  double f64;
  IngotWasmVector v128;
  IngotRef ref; /* 0 is null. C must give only references of the type that the module declares. */
} IngotWasmValue;

/* A function, table, memory, global or tag of an instance. */
typedef struct IngotWasmItem IngotWasmItem;

/* Links a module's imports, fills its memories and tables, and runs its start function and its
   export `_initialize`. */
void ingot_wasm_instantiate(IngotWasmModule* module);

/* Makes imports from `name` come from this module, in what is instantiated from now on. */
void ingot_wasm_register(const char* name, size_t name_bytes, IngotWasmModule* module);

/* An export. It traps unless there is one of that name and signature. A signature has a letter for
   each parameter, a colon, and a letter for each result: `i` and `l` for integers of 32 and 64
   bits, `f`, `d`, `v` for a vector and `r` for a reference. That of a global is `=` and its letter,
   that of a memory is `m`, and that of a table or a tag is `t`. */
const IngotWasmItem* ingot_wasm_export(IngotWasmModule* module, const char* name, size_t name_bytes,
                                       const char* signature);

/* Calls a function, or reads a global. `values` has one element that is left free, then the
   arguments, then room for the results. */
void ingot_wasm_call(const IngotWasmItem* item, IngotWasmValue* values);

IngotMemory* ingot_wasm_memory(const IngotWasmItem* item);

/* An `externref` that stands for a pointer of the host's. Collects. */
IngotRef ingot_wasm_wrap(void* pointer);
/* The pointer again, or null if the reference was not made so. */
void* ingot_wasm_unwrap(IngotRef reference);

#ifdef __cplusplus
}
#endif

#endif /* INGOT_WASM_H_ */
