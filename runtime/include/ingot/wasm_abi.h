/* What a compiled WebAssembly module and the runtime agree on. C and C++. */
#ifndef INGOT_WASM_ABI_H_
#define INGOT_WASM_ABI_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the runtime asks of an IngotWasmModule. */
enum {
  INGOT_WASM_DESCRIBE,   /* Call ingot_wasm_describe_v2() with the data. */
  INGOT_WASM_INITIALIZE, /* The imports are linked: do the rest. */
  /* From here on the data are IngotWasmValues, of which the first is a function to call or a global
     to read. Each export says which request serves its type. */
  INGOT_WASM_FIRST_ADAPTER,
};

/* As the binary format numbers them. */
enum {
  INGOT_WASM_FUNCTION,
  INGOT_WASM_TABLE,
  INGOT_WASM_MEMORY,
  INGOT_WASM_GLOBAL,
  INGOT_WASM_TAG
};

/* The codes of the binary format, and one for a type that a module defines. */
enum {
  INGOT_WASM_DEFINED = 0x01,
  INGOT_WASM_EXN = 0x69,
  INGOT_WASM_ARRAY = 0x6A,
  INGOT_WASM_STRUCT = 0x6B,
  INGOT_WASM_I31 = 0x6C,
  INGOT_WASM_EQ = 0x6D,
  INGOT_WASM_ANY = 0x6E,
  INGOT_WASM_EXTERN = 0x6F,
  INGOT_WASM_FUNC = 0x70,
  INGOT_WASM_NONE = 0x71,
  INGOT_WASM_NOEXTERN = 0x72,
  INGOT_WASM_NOFUNC = 0x73,
  INGOT_WASM_NOEXN = 0x74,
  INGOT_WASM_I16 = 0x77,
  INGOT_WASM_I8 = 0x78,
  INGOT_WASM_V128 = 0x7B,
  INGOT_WASM_F64 = 0x7C,
  INGOT_WASM_F32 = 0x7D,
  INGOT_WASM_I64 = 0x7E,
  INGOT_WASM_I32 = 0x7F,
};

/* The top of the hierarchy that a code other than INGOT_WASM_DEFINED is in. A number is its own. */
static inline uint8_t ingot_wasm_top(uint8_t code) {
  if (code == INGOT_WASM_NOFUNC) return INGOT_WASM_FUNC;
  if (code == INGOT_WASM_NOEXTERN) return INGOT_WASM_EXTERN;
  if (code == INGOT_WASM_NOEXN) return INGOT_WASM_EXN;
  if (code == INGOT_WASM_NONE) return INGOT_WASM_ANY;
  return code >= INGOT_WASM_ARRAY && code <= INGOT_WASM_EQ ? (uint8_t)INGOT_WASM_ANY : code;
}

static inline int ingot_wasm_is_bottom(uint8_t code) {
  return code >= INGOT_WASM_NONE && code <= INGOT_WASM_NOEXN;
}

/* Whether one such code is a subtype of another. */
static inline int ingot_wasm_is_below(uint8_t code, uint8_t other) {
  if (code == other || ingot_wasm_top(code) == other) return 1;
  if (ingot_wasm_is_bottom(code)) return ingot_wasm_top(code) == ingot_wasm_top(other);
  return other == INGOT_WASM_EQ && code >= INGOT_WASM_ARRAY && code <= INGOT_WASM_I31;
}

/* The tags in objects' headers. That of a defined type follows from its structure. */
enum {
  INGOT_WASM_HOST_TAG = 1,
  INGOT_WASM_FIRST_RECORD_TAG = 16, /* Those below are of types that no object has. */
  INGOT_WASM_FIRST_ARRAY_TAG = 0x70000000,
};

/* Bytes of the description, from its start. */
typedef struct IngotWasmText {
  uint32_t offset, bytes;
} IngotWasmText;

/* Of an import or an export. Each kind uses the fields that its type has. */
typedef struct IngotWasmType {
  uint8_t kind;
  uint8_t
      code; /* Of a global's or an element's type. INGOT_WASM_DEFINED for a function or a tag. */
  uint8_t is_nullable;
  uint8_t is_mutable_or_wide; /* A global is mutable; a memory or a table has 64-bit addresses. */
  uint32_t tag;               /* With INGOT_WASM_DEFINED. */
  uint64_t least, most;       /* `most` is UINT64_MAX if there is none. */
} IngotWasmType;

typedef struct IngotWasmImport {
  IngotWasmText module, name;
  IngotWasmText symbol; /* By which C may provide it. Empty if C cannot. */
  IngotWasmType type;
  uint64_t memory; /* Its index, if it is one. */
} IngotWasmImport;

typedef struct IngotWasmExport {
  IngotWasmText name, signature;
  IngotWasmType type;
  uint32_t request; /* That calls or reads it. */
  uint32_t import;  /* The import that it passes on, or UINT32_MAX. */
  uint64_t memory;
} IngotWasmExport;

typedef struct IngotWasmLimits {
  uint64_t least, most;
} IngotWasmLimits;

typedef struct IngotWasmDefinedType {
  uint32_t tag, parent; /* The parent's tag, or 0. */
  uint64_t code;        /* INGOT_WASM_STRUCT, INGOT_WASM_ARRAY or INGOT_WASM_FUNC. */
  uint64_t digest[2];   /* Equal types, and no others, have equal digests. */
} IngotWasmDefinedType;

/* A description is this, then its four arrays in this order, then texts. The exports are sorted by
   the length and then the bytes of their names. */
typedef struct IngotWasmDescription {
  uint32_t imports, exports, memories, types;
  uint64_t has_start; /* Whether it has a start function. */
} IngotWasmDescription;

/* The first fields of a table's record. */
typedef struct IngotWasmTable {
  uint64_t size, most;
} IngotWasmTable;

/* Active data segments, one after another: each is this, then its bytes, with no padding. */
typedef struct IngotWasmSegment {
  uint64_t address, bytes;
} IngotWasmSegment;

#ifdef __cplusplus
}
#endif

#endif /* INGOT_WASM_ABI_H_ */
