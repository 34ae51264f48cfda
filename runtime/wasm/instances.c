/* Instantiates modules, each once, and calls their exports. */
#include <stdlib.h>
#include <string.h>

#include "runtime/wasm/wasm.h"

enum { kMostShownBytes = 200 };

static Instance* instances;

/* An endless recursion should soon end, and V8 gives a module less than a hundredth of this. */
const size_t ingot_usual_stack_bytes = 256 << 20;

bool ingot_take_grant(const char* name, const char* value) {
  if (strcmp(name, "env") == 0) {
    ingot_wasi_grant_variable(value);
    return true;
  }
  if (strcmp(name, "dir") != 0) return false;
  const int error = ingot_wasi_grant_folder(value);
  if (error != 0) ingot_fail("cannot grant the folder %s: %s", value, strerror(error));
  return true;
}

void ingot_wasm_describe_v2(Instance* instance, const IngotWasmDescription* description,
                            const Providers* providers, IngotMemory** memories,
                            IngotRef* imported_objects, const IngotRef* exported_objects) {
  instance->description = description;
  instance->imports = (const IngotWasmImport*)(description + 1);
  instance->exports = (const IngotWasmExport*)(instance->imports + description->imports);
  instance->limits = (const IngotWasmLimits*)(instance->exports + description->exports);
  instance->types = (const IngotWasmDefinedType*)(instance->limits + description->memories);
  instance->providers = providers;
  instance->memories = memories;
  instance->imported_objects = imported_objects;
  instance->exported_objects = exported_objects;
}

static void make_memories(Instance* instance) {
  for (size_t index = 0; index < instance->description->memories; ++index) {
    if (instance->memories[index] != NULL) continue;
    const IngotWasmLimits limits = instance->limits[index];
    instance->memories[index] = ingot_new_memory(limits.least, limits.most);
    if (instance->memories[index] != NULL) continue;
    ingot_wasm_refuse(
        "out of memory: there is no room for a memory of %llu pages, which takes at "
        "least 8 GiB of address space",
        (unsigned long long)limits.least);
  }
}

static void make_exports(Instance* instance) {
  for (size_t index = 0; index < instance->description->exports; ++index) {
    const IngotWasmExport* export = &instance->exports[index];
    IngotWasmItem item = {.type = export->type, .object = instance->exported_objects[index]};
    if (export->type.kind == INGOT_WASM_MEMORY) item.memory = instance->memories[export->memory];
    if (export->import != UINT32_MAX) item = instance->imported[export->import];
    item.instance = instance;
    item.request = export->request;
    item.signature = export->signature;
    instance->exported[index] = item;
  }
}

const IngotWasmItem* ingot_wasm_find(const Instance* instance, const char* name, size_t bytes) {
  size_t low = 0;
  for (size_t high = instance->description->exports; low < high;) {
    const size_t middle = (low + high) / 2;
    const IngotWasmText text = instance->exports[middle].name;
    int order = text.bytes < bytes ? -1 : 1;
    if (text.bytes == bytes) order = memcmp(text_of(instance, text), name, bytes);
    if (order == 0) return &instance->exported[middle];
    if (order < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return NULL;
}

static bool has_signature(const IngotWasmItem* item, const char* signature) {
  return item != NULL && item->signature.bytes == strlen(signature) &&
         memcmp(text_of(item->instance, item->signature), signature, item->signature.bytes) == 0;
}

static void instantiate(void* data) {
  Instance* instance = data;
  instance->module(INGOT_WASM_DESCRIBE, instance);
  const IngotWasmDescription* description = instance->description;
  const size_t items = (size_t)description->imports + description->exports;
  instance->imported = or_out_of_memory(calloc(items + 1, sizeof(IngotWasmItem)));
  instance->exported = instance->imported + description->imports;
  ingot_wasm_add_types(instance->types, description->types);
  ingot_wasm_link(instance);
  make_memories(instance);
  make_exports(instance);
  /* The start function may call C, which may want the exports. */
  instance->is_linked = true;
  instance->module(INGOT_WASM_INITIALIZE, instance);
  const IngotWasmItem* reactor = ingot_wasm_find(instance, "_initialize", strlen("_initialize"));
  if (has_signature(reactor, ":")) ingot_wasm_call(reactor, &(IngotWasmValue){0});
}

const Instance* ingot_wasm_instance(IngotWasmModule* module) {
  Instance* instance = instances;
  while (instance != NULL && instance->module != module) instance = instance->next;
  if (instance != NULL && !instance->is_linked) {
    ingot_trap("a module imports itself, or has failed to be instantiated");
  }
  if (instance != NULL) return instance;
  instance = or_out_of_memory(malloc(sizeof(Instance)));
  *instance = (Instance){.next = instances, .module = module};
  instances = instance;
  const char* report = ingot_catch_trap(instantiate, instance);
  if (report == NULL) return instance;
  instance->is_linked = false;
  ingot_pass_trap_on(report);
}

void ingot_wasm_instantiate(IngotWasmModule* module) { ingot_wasm_instance(module); }

const IngotWasmItem* ingot_wasm_export(IngotWasmModule* module, const char* name, size_t name_bytes,
                                       const char* signature) {
  const IngotWasmItem* item = ingot_wasm_find(ingot_wasm_instance(module), name, name_bytes);
  if (has_signature(item, signature)) return item;
  ingot_wasm_refuse("the module has no export \"%.*s\" with the signature \"%s\"",
                    (int)smaller(name_bytes, kMostShownBytes), name, signature);
}

typedef struct Call {
  const IngotWasmItem* item;
  IngotWasmValue* values;
} Call;

/* The module may collect before it has read the arguments. */
static void call_at_home(void* data) {
  const Call* call = data;
  const IngotWasmItem* item = call->item;
  const char* letters = text_of(item->instance, item->signature);
  size_t roots = 0;
  for (size_t index = 0; letters[index] != ':' && letters[index] != '='; ++index) {
    if (letters[index] != 'r') continue;
    ingot_push_root(&call->values[1 + index].ref);
    ++roots;
  }
  call->values[0].ref = item->object;
  item->instance->module((int32_t)item->request, call->values);
  ingot_pop_roots(roots);
}

void ingot_wasm_call(const IngotWasmItem* item, IngotWasmValue* values) {
  if (item->request == 0) ingot_trap("only a function can be called, and a global read");
  ingot_call_at_home(call_at_home, &(Call){item, values});
}

IngotMemory* ingot_wasm_memory(const IngotWasmItem* item) { return item->memory; }

int32_t ingot_wasm_main_v2(IngotWasmModule* program) {
  const Instance* instance = ingot_wasm_instance(program);
  const IngotWasmItem* start = ingot_wasm_find(instance, "_start", strlen("_start"));
  if (start == NULL && instance->description->has_start) return 0;
  if (!has_signature(start, ":")) {
    ingot_fail(
        "the module is no program: it exports no function `_start` that takes and gives nothing");
  }
  ingot_wasm_call(start, &(IngotWasmValue){0});
  return 0;
}
