/* The start and the end of profiling. */
#include "runtime/profile/profiler.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/internal.h"
#include "runtime/profile/output.h"

Profiler ingot_profiler;

static void find_build_id(const char* next, size_t bytes, size_t alignment) {
  for (const char* end = next + bytes; next + sizeof(ElfW(Nhdr)) <= end;) {
    const ElfW(Nhdr)* note = (const ElfW(Nhdr)*)next;
    const char* contents = next + round_up(sizeof(*note) + note->n_namesz, alignment);
    if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof("GNU") &&
        memcmp(note + 1, "GNU", sizeof("GNU")) == 0) {
      ingot_profiler.build_id = (const unsigned char*)contents;
      ingot_profiler.build_id_bytes = note->n_descsz;
    }
    next = contents + round_up(note->n_descsz, alignment);
  }
}

static int describe_if_ours(struct dl_phdr_info* object, size_t size, void* unused) {
  (void)size, (void)unused;
  const ElfW(Phdr)* const end = object->dlpi_phdr + object->dlpi_phnum;
  bool is_ours = false;
  for (const ElfW(Phdr)* segment = object->dlpi_phdr; segment < end; ++segment) {
    const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_type != PT_LOAD || (uintptr_t)describe_if_ours - start >= segment->p_memsz) {
      continue;
    }
    is_ours = true;
    ingot_profiler.load_bias = object->dlpi_addr;
    ingot_profiler.code_start = start;
    ingot_profiler.code_end = start + segment->p_memsz;
  }
  for (const ElfW(Phdr)* segment = object->dlpi_phdr; is_ours && segment < end; ++segment) {
    if (segment->p_type != PT_NOTE) continue;
    find_build_id((const char*)(object->dlpi_addr + segment->p_vaddr), segment->p_memsz,
                  larger(segment->p_align, 4));
  }
  return is_ours;
}

static bool is_sampled(uint32_t mode) {
  return mode == INGOT_PROFILE_TIME || mode == INGOT_PROFILE_TIME_FIELD;
}

static void finish(FILE* file) {
  if (is_sampled(ingot_profiler.tables->mode)) ingot_profile_stop_sampling();
  ingot_profile_write(file);
}

static void start(uint32_t mode) {
  ingot_profile_start_tree();
  if (mode == INGOT_PROFILE_CALL_STACK) {
    ingot_profile_hooks.print_raise = ingot_profile_print_raise;
    return;
  }
  dl_iterate_phdr(describe_if_ours, NULL);
  ingot_write_profile_at_exit(finish);
  if (is_sampled(mode)) ingot_profile_start_sampling();
}

void ingot_profile_register(IngotProfileTable* table) {
  Profiler* profiler = &ingot_profiler;
  IngotProfileTable** last = &profiler->tables;
  for (; *last != NULL; last = &(*last)->next) {
    if ((*last)->mode != table->mode || (*last)->charges_stacks != table->charges_stacks) {
      ingot_fail("the program's modules were compiled with different --profile settings");
    }
  }
  *last = table;
  table->first_function = profiler->function_count;
  profiler->function_count += table->function_count;
  profiler->functions = or_out_of_memory(
      reallocarray(profiler->functions, profiler->function_count + 1, sizeof(IngotSourceFunction)));
  const char* name = (const char*)table + table->names_offset;
  for (size_t index = table->first_function; index < profiler->function_count; ++index) {
    const char* file = name + strlen(name) + 1;
    const char* line = file + strlen(file) + 1;
    profiler->functions[index] = (IngotSourceFunction){name, file, strtoul(line, NULL, 10)};
    name = line + strlen(line) + 1;
  }
  if (table == profiler->tables) start(table->mode);
}
