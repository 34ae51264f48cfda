/* A host that instantiates modules and calls their exports, as the lines of its input say. It
   answers each with one line: `ok` and any results, or `trap` and the message.

     instantiate MODULE
     register MODULE NAME
     exports MODULE                  It gives each one's name and signature.
     call MODULE NAME ARGUMENT...    Missing arguments are 0. For a memory it gives a hash.

   A module is an index into `modules`, and a name is `x` and its bytes in hexadecimal. A number is
   32 hexadecimal digits. A reference is `null`, `host:N`, `i31:N`, `record` or `array`. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/wasm/wasm.h"

enum { kMostValues = 2001, kMostHosts = 1 << 16 };

extern IngotWasmModule* const modules[];
static IngotRef* hosts[kMostHosts];

static char* next_word(void) { return strtok(NULL, " \n"); }

static size_t read_name(char** name) {
  char* text = *name = next_word();
  size_t bytes = 0;
  for (const char* digits = text + 1; *digits != '\0'; digits += 2) {
    text[bytes++] = (char)strtol((char[]){digits[0], digits[1], '\0'}, NULL, 16);
  }
  return bytes;
}

/* Makes the host's references first, since that may move those that were made before. */
static void read_arguments(IngotWasmValue* values) {
  static IngotRef* roots[kMostValues];
  size_t count = 0;
  for (const char* word; (word = next_word()) != NULL; ++count) {
    size_t host = 0;
    roots[count] = NULL;
    if (sscanf(word, "host:%zu", &host) == 1) {
      if (hosts[host] == NULL) hosts[host] = ingot_new_root(ingot_wasm_wrap(&hosts[host]));
      roots[count] = hosts[host];
    } else if (strcmp(word, "null") != 0) {
      sscanf(word, "%16" SCNx64 "%16" SCNx64, &values[count].v128.high, &values[count].v128.low);
    }
  }
  for (size_t index = 0; index < count; ++index) {
    if (roots[index] != NULL) values[index].ref = *roots[index];
  }
}

static void print_reference(IngotRef reference) {
  if (reference == 0) {
    printf(" null");
  } else if (reference % 2 != 0) {
    printf(" i31:%" PRIuPTR, reference >> 1);
  } else if (ingot_wasm_unwrap(reference) != NULL) {
    printf(" host:%td", (IngotRef**)ingot_wasm_unwrap(reference) - hosts);
  } else {
    const bool is_array =
        *header_of(reference) >> INGOT_HEADER_TAG_SHIFT >= INGOT_WASM_FIRST_ARRAY_TAG;
    printf(is_array ? " array" : " record");
  }
}

/* It leaves out the words that are 0, which most are. */
static uint32_t hash_of(IngotMemory* memory) {
  const uint32_t* words = (const uint32_t*)memory;
  uint32_t hash = ingot_memory_bytes(memory) / INGOT_MEMORY_PAGE_BYTES;
  for (size_t index = 0; index < ingot_memory_bytes(memory) / sizeof(*words); ++index) {
    if (words[index] != 0) hash = hash * 31 + (words[index] ^ index);
  }
  return hash;
}

static void call(IngotWasmModule* module) {
  static IngotWasmValue values[kMostValues];
  char* name = NULL;
  const size_t bytes = read_name(&name);
  const IngotWasmItem* item = ingot_wasm_find(ingot_wasm_instance(module), name, bytes);
  if (item == NULL) ingot_trap("unknown export");
  if (item->memory != NULL) {
    printf("ok %032" PRIx32 "\n", hash_of(item->memory));
    return;
  }
  const char* letters = text_of(item->instance, item->signature);
  memset(values, 0, (item->signature.bytes + 1) * sizeof(*values));
  read_arguments(values + 1);
  ingot_wasm_call(item, values);
  printf("ok");
  for (size_t index = strcspn(letters, ":=") + 1; index < item->signature.bytes; ++index) {
    const IngotWasmValue value = values[index];
    if (letters[index] == 'r') {
      print_reference(value.ref);
    } else {
      const bool is_narrow = letters[index] == 'i' || letters[index] == 'f';
      printf(" %016" PRIx64 "%016" PRIx64, letters[index] == 'v' ? value.v128.high : 0,
             is_narrow ? (uint32_t)value.i32 : value.v128.low);
    }
  }
  printf("\n");
}

static void list_exports(IngotWasmModule* module) {
  const Instance* instance = ingot_wasm_instance(module);
  printf("ok");
  for (size_t index = 0; index < instance->description->exports; ++index) {
    const IngotWasmExport* item = &instance->exports[index];
    printf(" x");
    for (size_t at = 0; at < item->name.bytes; ++at) {
      printf("%02x", (unsigned char)text_of(instance, item->name)[at]);
    }
    printf(" %.*s", (int)item->signature.bytes, text_of(instance, item->signature));
  }
  printf("\n");
}

static void obey(void* line) {
  const char* command = strtok(line, " \n");
  IngotWasmModule* module = modules[atoi(next_word())];
  if (strcmp(command, "call") == 0) {
    call(module);
    return;
  }
  if (strcmp(command, "exports") == 0) {
    list_exports(module);
    return;
  }
  if (strcmp(command, "register") == 0) {
    char* name = NULL;
    const size_t bytes = read_name(&name);
    ingot_wasm_register(name, bytes, module);
  } else {
    ingot_wasm_instantiate(module);
  }
  printf("ok\n");
}

int main(int argc, char** argv) {
  ingot_start(argc, argv);
  char* line = NULL;
  for (size_t room = 0; getline(&line, &room, stdin) > 0; fflush(stdout)) {
    const char* trap = ingot_catch_trap(obey, line);
    if (trap != NULL) printf("trap %.*s\n", (int)strcspn(trap, "\n"), trap);
  }
  free(line);
  return 0;
}
