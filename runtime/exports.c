/* The link of a shared library asks for this table, and so takes in all of the interface for C. */
#include "ingot/profile.h"
#include "ingot/stacks.h"
#include "ingot/traps.h"
#include "runtime/internal.h"

/* One function of each file that defines a part of it. */
const void* const ingot_exports[] = {
    ingot_add_finalizer, ingot_add_global_root, ingot_capture_stack, ingot_collect,
    ingot_fail,          ingot_new_sequence,    ingot_pin,           ingot_print_i64,
    ingot_run,           ingot_set_rounding,    ingot_source_stack,  ingot_start,
    ingot_store,         ingot_catch_trap,      ingot_new_memory,
};
