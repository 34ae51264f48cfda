/* The defined types of all the modules that share references, and subtyping between them. */
#include <stdlib.h>
#include <string.h>

#include "runtime/wasm/wasm.h"

/* By tag, with open addressing. Tags are hashes already. */
static const IngotWasmDefinedType** table;
static size_t count, capacity;

static const IngotWasmDefinedType** slot_of(uint32_t tag) {
  for (size_t index = tag;; ++index) {
    const IngotWasmDefinedType** slot = &table[index & (capacity - 1)];
    if (*slot == NULL || (*slot)->tag == tag) return slot;
  }
}

static void reserve(size_t more) {
  const IngotWasmDefinedType** before = table;
  const size_t before_capacity = capacity;
  if (2 * (count + more) < capacity) return;
  while (2 * (count + more) >= capacity) capacity = larger(2 * capacity, 1);
  table = or_out_of_memory(calloc(capacity, sizeof(void*)));
  for (size_t index = 0; index < before_capacity; ++index) {
    if (before[index] != NULL) *slot_of(before[index]->tag) = before[index];
  }
  free(before);
}

void ingot_wasm_add_types(const IngotWasmDefinedType* types, size_t added) {
  reserve(added);
  for (const IngotWasmDefinedType* type = types; type < types + added; ++type) {
    const IngotWasmDefinedType** slot = slot_of(type->tag);
    if (*slot == NULL) {
      *slot = type;
      ++count;
    } else if (memcmp(*slot, type, sizeof(*type)) != 0) {
      ingot_wasm_refuse(
          "two modules have different types with the tag %u; merge the modules, or "
          "change one of the types",
          type->tag);
    }
  }
}

/* Compiled code asks this when a cast meets a type that its own module does not define. */
bool ingot_wasm_extends_v2(uint32_t tag, uint32_t ancestor) {
  while (tag != 0 && tag != ancestor) {
    const IngotWasmDefinedType* type = *slot_of(tag);
    tag = type != NULL ? type->parent : 0;
  }
  return tag != 0;
}

static uint8_t abstract_code(IngotWasmType type) {
  return type.code == INGOT_WASM_DEFINED ? (*slot_of(type.tag))->code : type.code;
}

static bool is_subtype(IngotWasmType type, IngotWasmType other) {
  if (type.is_nullable && !other.is_nullable) return false;
  if (other.code != INGOT_WASM_DEFINED) return ingot_wasm_is_below(abstract_code(type), other.code);
  if (type.code == INGOT_WASM_DEFINED) return ingot_wasm_extends_v2(type.tag, other.tag);
  return ingot_wasm_is_bottom(type.code) && ingot_wasm_is_below(type.code, abstract_code(other));
}

bool ingot_wasm_matches(IngotWasmType actual, IngotWasmType wanted) {
  if (actual.kind != wanted.kind || actual.is_mutable_or_wide != wanted.is_mutable_or_wide ||
      actual.least < wanted.least || actual.most > wanted.most) {
    return false;
  }
  if (actual.kind == INGOT_WASM_MEMORY) return true;
  const bool is_only_read = actual.kind == INGOT_WASM_FUNCTION ||
                            (actual.kind == INGOT_WASM_GLOBAL && !actual.is_mutable_or_wide);
  return is_subtype(actual, wanted) && (is_only_read || is_subtype(wanted, actual));
}
