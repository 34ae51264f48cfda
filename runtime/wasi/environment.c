/* The arguments and the variables that a module sees. */
#include "runtime/wasi/environment.h"

#include <stdio.h>
#include <stdlib.h>

#include "ingot/runtime.h"
#include "ingot/wasi.h"
#include "runtime/wasi/calls.h"
#include "runtime/wasi/guest.h"

typedef struct Texts {
  char** items;
  size_t count;
} Texts;

/* Each is "NAME=VALUE". */
static Texts variables;

static void* enough_memory(void* allocation) {
  if (allocation == NULL) ingot_fail("out of memory");
  return allocation;
}

static void remove_variable(const char* name, size_t name_length) {
  size_t kept = 0;
  for (size_t index = 0; index < variables.count; ++index) {
    char* variable = variables.items[index];
    if (strncmp(variable, name, name_length) == 0 && variable[name_length] == '=') {
      free(variable);
    } else {
      variables.items[kept++] = variable;
    }
  }
  variables.count = kept;
}

void ingot_wasi_grant_variable(const char* grant) {
  const size_t name_length = strcspn(grant, "=");
  const char* value = grant[name_length] == '=' ? grant + name_length + 1 : getenv(grant);
  remove_variable(grant, name_length);
  if (value == NULL) return;
  const size_t bytes = name_length + strlen(value) + sizeof("=");
  char* variable = enough_memory(malloc(bytes));
  snprintf(variable, bytes, "%.*s=%s", (int)name_length, grant, value);
  variables.items =
      enough_memory(reallocarray(variables.items, variables.count + 1, sizeof(char*)));
  variables.items[variables.count++] = variable;
}

void ingot_forget_guest_variables(void) {
  for (size_t index = 0; index < variables.count; ++index) free(variables.items[index]);
  free(variables.items);
  variables = (Texts){0};
}

static Texts arguments(void) { return (Texts){ingot_arguments(), ingot_argument_count()}; }

/* It counts each text's terminator. */
static size_t total_bytes(Texts texts) {
  size_t bytes = 0;
  for (size_t index = 0; index < texts.count; ++index) bytes += strlen(texts.items[index]) + 1;
  return bytes;
}

static WasiError store_sizes(IngotMemory* memory, Texts texts, uint32_t count_at,
                             uint32_t bytes_at) {
  TRY(check_range(memory, count_at, sizeof(uint32_t)));
  TRY(check_range(memory, bytes_at, sizeof(uint32_t)));
  const size_t bytes = total_bytes(texts);
  if (bytes > UINT32_MAX) return WASI_EOVERFLOW;
  store_u32(memory, count_at, texts.count);
  store_u32(memory, bytes_at, bytes);
  return WASI_OK;
}

static WasiError store_texts(IngotMemory* memory, Texts texts, uint32_t pointers_at,
                             uint32_t texts_at) {
  TRY(check_range(memory, pointers_at, texts.count * sizeof(uint32_t)));
  TRY(check_range(memory, texts_at, total_bytes(texts)));
  uint64_t next_at = texts_at;
  for (size_t index = 0; index < texts.count; ++index) {
    const size_t bytes = strlen(texts.items[index]) + 1;
    store_u32(memory, pointers_at + index * sizeof(uint32_t), next_at);
    memcpy(guest_bytes(memory, next_at), texts.items[index], bytes);
    next_at += bytes;
  }
  return WASI_OK;
}

uint32_t ingot_wasi_args_sizes_get(IngotMemory* memory, uint32_t count_at, uint32_t bytes_at) {
  return store_sizes(memory, arguments(), count_at, bytes_at);
}

uint32_t ingot_wasi_args_get(IngotMemory* memory, uint32_t pointers_at, uint32_t texts_at) {
  return store_texts(memory, arguments(), pointers_at, texts_at);
}

uint32_t ingot_wasi_environ_sizes_get(IngotMemory* memory, uint32_t count_at, uint32_t bytes_at) {
  return store_sizes(memory, variables, count_at, bytes_at);
}

uint32_t ingot_wasi_environ_get(IngotMemory* memory, uint32_t pointers_at, uint32_t texts_at) {
  return store_texts(memory, variables, pointers_at, texts_at);
}
