// Calls to and from C through libffi, and the part of the runtime that the interpreter stands in
// for.
#include "pipeline/interpreter/foreign_calls.h"

#include <alloca.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdio>
#include <deque>

#include "absl/strings/str_cat.h"
#include "pipeline/ir/c_struct.h"
#include "runtime/locale/c_locale.h"

namespace ingot::ir::interpreter {
namespace {

#ifdef __x86_64__
constexpr bool kIsX86 = true;
#else
constexpr bool kIsX86 = false;
#endif

constexpr int kRoundingModes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};

ffi_type* WordType(TypeId type, bool is_signed = false) {
  if (type == kBool) return &ffi_type_uint8;
  if (type == kI8) return is_signed ? &ffi_type_sint8 : &ffi_type_uint8;
  if (type == kI16) return is_signed ? &ffi_type_sint16 : &ffi_type_uint16;
  if (type == kI32) return &ffi_type_sint32;
  if (type == kF32) return &ffi_type_float;
  return type == kF64 ? &ffi_type_double : &ffi_type_uint64;
}

// Whether x86-64 has an integer register for a struct's first word and a float one for its second.
bool IsIntegerThenFloat(const CStruct& layout) {
  if (layout.bytes <= kWordBytes || layout.bytes > 2 * kWordBytes) return false;
  bool has_integer[2] = {};
  for (const auto& [type, offset] : layout.fields)
    has_integer[offset / kWordBytes] |= !IsFloat(type);
  return has_integer[0] && !has_integer[1];
}

size_t SlotBytes(const ffi_type* type) { return RoundUp(type->size, alignof(std::max_align_t)); }

// Gives 0.
Word Print(const Machine& machine, absl::string_view text) {
  if (std::string* output = machine.options().output) {
    output->append(text.data(), text.size());
  } else {
    std::fwrite(text.data(), 1, text.size(), stdout);
  }
  return 0;
}

// A function of ingot/runtime.h that needs no library.
using Builtin = Word (*)(Machine&, Word argument);

Builtin FindBuiltin(const Module& module, const Foreign& foreign) {
  const auto is = [&](absl::string_view symbol, std::initializer_list<TypeKind> params) {
    return foreign.symbol == symbol &&
           std::ranges::equal(foreign.params, params, {}, [&](const Foreign::Param& param) {
             return module.types.kind(param.type);
           });
  };
  if (is("ingot_print_i64", {TypeKind::kI64})) {
    return [](Machine& machine, Word value) -> Word {
      return Print(machine, absl::StrCat(static_cast<int64_t>(value)));
    };
  }
  if (is("ingot_print_f64", {TypeKind::kF64})) {
    return [](Machine& machine, Word bits) -> Word {
      char text[32] = "nan";
      const auto value = std::bit_cast<double>(bits);
      const locale_t outer = enter_c_locale();
      if (!std::isnan(value)) std::snprintf(text, sizeof(text), "%.17g", value);
      leave_c_locale(outer);
      return Print(machine, text);
    };
  }
  if (is("ingot_print_char", {TypeKind::kI32})) {
    return [](Machine& machine, Word byte) -> Word {
      return Print(machine, std::string(1, static_cast<char>(byte)));
    };
  }
  if (is("ingot_print_bytes", {TypeKind::kSequence})) {
    return [](Machine& machine, Word bytes) -> Word {
      if (bytes == 0 || Heap::ShapeAt(bytes)->bytes != 1) {
        return machine.Undefined("this is no sequence of i8");
      }
      return Print(machine, {Heap::Elements(bytes), Heap::Length(bytes)});
    };
  }
  if (is("ingot_set_rounding", {TypeKind::kI32})) {
    return [](Machine& machine, Word mode) -> Word {
      if (mode >= std::size(kRoundingModes)) {
        return machine.Undefined("there is no such rounding mode");
      }
      if (machine.module().dynamic_rounding || mode == 0)
        return std::fesetround(kRoundingModes[mode]);
      return machine.Undefined("the module does not declare dynamic_rounding");
    };
  }
  if (is("ingot_get_rounding", {})) {
    return [](Machine&, Word) -> Word {
      return std::ranges::find(kRoundingModes, std::fegetround()) - kRoundingModes;
    };
  }
  if (is("ingot_collect", {})) {
    return [](Machine& machine, Word) -> Word { return machine.Collect(), 0; };
  }
  return nullptr;
}

void ToC(Machine& machine, const Foreign::Param& param, ffi_type* type, Word value, char* slot) {
  const bool is_sequence = machine.module().types.kind(param.type) == TypeKind::kSequence;
  if (param.by_value && value == 0) {
    machine.Undefined("`bogus` is passed by value");
  } else if (param.by_value) {
    const CStruct layout(machine.module().types[param.type]);
    for (size_t index = 0; index < layout.fields.size(); ++index) {
      const Shape::Slot& field = Heap::ShapeAt(value)->slots[index];
      std::memcpy(slot + layout.fields[index].offset, Heap::Fields(value) + field.offset,
                  field.bytes);
    }
  } else if (param.type == kF32 && type == &ffi_type_double) {
    const double wide = std::bit_cast<float>(static_cast<uint32_t>(value));
    Store(slot, sizeof(wide), std::bit_cast<Word>(wide));
  } else {
    if (param.type == kI32 || (param.is_signed && IsInteger(param.type))) {
      value = SignExtend(value, param.type);
    }
    Store(slot, sizeof(value), is_sequence ? value + INGOT_ELEMENTS_OFFSET : value);
  }
}

Word FromC(Machine& machine, const Foreign::Param& param, ffi_type* type, const char* slot) {
  if (!param.by_value) return Truncate(Load(slot, type->size), param.type);
  Shape& shape = machine.heap().ShapeOf(param.type);
  const Word record = machine.heap().New(shape);
  const CStruct layout(machine.module().types[param.type]);
  for (size_t index = 0; index < layout.fields.size(); ++index) {
    const Shape::Slot& to = shape.slots[index];
    std::memcpy(Heap::Fields(record) + to.offset, slot + layout.fields[index].offset, to.bytes);
  }
  return record;
}

}  // namespace

struct ForeignCalls::Prototype {
  struct Struct {
    ffi_type type = {.type = FFI_TYPE_STRUCT};
    std::vector<ffi_type*> members;
  };

  ffi_type* TypeOf(const TypeTable& types, const Foreign::Param& param) {
    if (!param.by_value) return WordType(param.type, param.is_signed);
    Struct& made = structs.emplace_back();
    for (const Field& field : types.Fields(param.type))
      made.members.push_back(WordType(field.type));
    made.members.push_back(nullptr);
    made.type.elements = made.members.data();
    return &made.type;
  }

  bool Prepare(const TypeTable& types, const Foreign& foreign) {
    const size_t fixed = foreign.fixed_params.value_or(foreign.params.size());
    for (const Foreign::Param& param : foreign.params) {
      ffi_type* type = TypeOf(types, param);
      // C widens what it passes through `...`.
      const bool is_variadic = params.size() >= fixed && IsScalar(param.type);
      if (is_variadic && param.type == kF32) type = &ffi_type_double;
      if (is_variadic && type->size < sizeof(int)) type = &ffi_type_sint32;
      params.push_back(type);
    }
    ffi_type* result = foreign.result ? TypeOf(types, *foreign.result) : &ffi_type_void;
    const size_t count = params.size();
    return FFI_OK ==
           (foreign.fixed_params
                ? ffi_prep_cif_var(&cif, FFI_DEFAULT_ABI, fixed, count, result, params.data())
                : ffi_prep_cif(&cif, FFI_DEFAULT_ABI, count, result, params.data()));
  }

  unsigned StackBytesOfFirst(size_t count) {
    ffi_cif first = {};
    ffi_prep_cif(&first, FFI_DEFAULT_ABI, count, cif.rtype, params.data());
    return first.bytes;
  }

  // On x86-64, libffi 3.4.4 copies all of a struct to the register for its first word. From the
  // last integer register that runs over into the first float argument. So a struct that could do
  // this is passed as its two words, which the callee cannot tell from it.
  bool PrepareCall(const TypeTable& types, const Foreign& foreign) {
    if (!Prepare(types, foreign)) return false;
    for (size_t index = 0; index < params.size(); ++index) {
      const Foreign::Param& param = foreign.params[index];
      is_split.push_back(kIsX86 && param.by_value &&
                         IsIntegerThenFloat(CStruct(types[param.type])) &&
                         StackBytesOfFirst(index) == StackBytesOfFirst(index + 1));
      passed.push_back(is_split.back() ? &ffi_type_uint64 : params[index]);
      if (is_split.back()) passed.push_back(&ffi_type_double);
    }
    // A variadic call is like any other there.
    return passed.size() == params.size() ||
           ffi_prep_cif(&cif, FFI_DEFAULT_ABI, passed.size(), cif.rtype, passed.data()) == FFI_OK;
  }

  Builtin builtin = nullptr;
  ffi_cif cif = {};
  std::vector<ffi_type*> params;
  std::vector<bool> is_split;     // By parameter.
  std::vector<ffi_type*> passed;  // The parameters, with two words for each that is split.
  std::deque<Struct> structs;
};

// A function of the program, as C calls it.
struct ForeignCalls::Callback {
  ~Callback() { ffi_closure_free(closure); }

  Machine* machine = nullptr;
  FunctionId function;
  Foreign signature;
  Prototype prototype;
  ffi_closure* closure = nullptr;
  void* address = nullptr;
};

ForeignCalls::ForeignCalls(Machine& machine)
    : machine_(machine),
      addresses_(module_.foreigns.size()),
      prototypes_(module_.foreigns.size()),
      callbacks_(module_.functions.size()) {}

ForeignCalls::~ForeignCalls() = default;

absl::Status ForeignCalls::Open(void* stack_base) {
  MakeHost(stack_base);
  std::vector<std::string> names = machine_.options().libraries;
  names.insert(names.end(), {LIBM_SO, LIBC_SO});
  for (const std::string& name : names) {
    // Never closed, since the program may have left it handlers to run at exit.
    void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_GLOBAL);
    if (library == nullptr) return absl::InvalidArgumentError(dlerror());
    libraries_.push_back(library);
    if (void* set_host = dlsym(library, INGOT_SET_HOST_SYMBOL)) {
      reinterpret_cast<IngotSetHost*>(set_host)(&host_);
    }
  }
  return absl::OkStatus();
}

void ForeignCalls::MakeHost(void* stack_base) {
  static constexpr auto kSelf = [](void* self) -> ForeignCalls& {
    return *static_cast<ForeignCalls*>(self);
  };
  host_.self = this;
  host_.argument_count = static_cast<int>(arguments_.size());
  host_.arguments = argument_pointers_.data();
  host_.stack_base = static_cast<char*>(stack_base);
  host_.collect = [](void* self) { kSelf(self).machine_.Collect(); };
  host_.push_root = [](void* self, IngotRef* slot) { kSelf(self).roots_.push_back(slot); };
  host_.pop_roots = [](void* self, size_t count) {
    kSelf(self).roots_.resize(kSelf(self).roots_.size() - count);
  };
  host_.add_global_root = [](void* self, IngotRef* slot) {
    kSelf(self).global_roots_.push_back(slot);
  };
  host_.new_sequence = [](void* self, uint32_t tag, size_t bytes, size_t refs,
                          size_t length) -> IngotRef {
    Heap& heap = kSelf(self).machine_.heap();
    return heap.NewSequence(heap.ShapeOfForeignSequence(tag, bytes, refs), length);
  };
  host_.observe_collections = [](void* self, void (*observer)()) {
    kSelf(self).observer_ = observer;
  };
  host_.limit_heap = [](void* self, size_t bytes) { kSelf(self).machine_.heap().SetLimit(bytes); };
  host_.request_poll = [](void* self, void (*handler)()) {
    kSelf(self).machine_.RequestPoll(handler);
  };
  host_.statistics = [](void* self) { return kSelf(self).machine_.heap().statistics(); };
  host_.save_stack = [](void* self, const char* native, size_t bytes) -> IngotRef {
    Machine& machine = kSelf(self).machine_;
    const Word saved = machine.heap().NewCoroutine();
    Coroutine& copy = Heap::CoroutineAt(saved);
    copy.frames = machine.frames();
    copy.native_stack.assign(native, native + bytes);
    for (IngotRef* slot : kSelf(self).roots_) copy.roots.emplace_back(slot, *slot);
    machine.heap().Charge(bytes + copy.frames.size() * sizeof(Word));
    return saved;
  };
  host_.restore_stack = [](void* self, IngotRef saved, size_t* bytes) -> const char* {
    const Coroutine& copy = Heap::CoroutineAt(saved);
    kSelf(self).machine_.frames() = copy.frames;
    kSelf(self).roots_.clear();
    for (const auto& root : copy.roots) kSelf(self).roots_.push_back(root.first);
    *bytes = copy.native_stack.size();
    return copy.native_stack.data();
  };
}

void ForeignCalls::MarkRoots() {
  for (const IngotRef* slot : roots_) machine_.heap().Mark(*slot);
  for (const IngotRef* slot : global_roots_) machine_.heap().Mark(*slot);
}

void* ForeignCalls::MakeCallback(FunctionId function) {
  if (callbacks_[function] != nullptr) return callbacks_[function]->address;
  callbacks_[function] = std::make_unique<Callback>();
  Callback& callback = *callbacks_[function];
  callback.machine = &machine_;
  callback.function = function;
  callback.signature = AsSeenFromC(module_, function, CPrototypes(module_)[function]);
  callback.closure =
      static_cast<ffi_closure*>(ffi_closure_alloc(sizeof(ffi_closure), &callback.address));
  const auto enter = [](ffi_cif* cif, void* result, void** args, void* data) {
    const Callback& called = *static_cast<Callback*>(data);
    Machine& machine = *called.machine;
    auto* words = static_cast<Word*>(alloca(cif->nargs * sizeof(Word)));
    for (size_t index = 0; index < cif->nargs; ++index) {
      words[index] = FromC(machine, called.signature.params[index], cif->arg_types[index],
                           static_cast<char*>(args[index]));
    }
    const Word word = machine.Call(called.function, {words, cif->nargs});
    const std::optional<Foreign::Param>& given = called.signature.result;
    if (!given || machine.stopped()) return;
    if (given->by_value || IsScalar(given->type)) {
      ToC(machine, *given, cif->rtype, word, static_cast<char*>(result));
    } else {
      Store(static_cast<char*>(result), sizeof(word), word);
    }
  };
  const bool is_ready = callback.closure != nullptr &&
                        callback.prototype.Prepare(module_.types, callback.signature) &&
                        ffi_prep_closure_loc(callback.closure, &callback.prototype.cif, enter,
                                             &callback, callback.address) == FFI_OK;
  return is_ready ? callback.address : nullptr;
}

void* ForeignCalls::FindSymbol(const std::string& symbol) {
  for (const FunctionId id : module_.functions.ids()) {
    if (module_.functions[id].c_name == symbol) return MakeCallback(id);
  }
  for (void* library : libraries_) {
    void* address = dlsym(library, symbol.c_str());
    if (address == nullptr) continue;
    // This executable may hold the live copy of a variable of the C library, such as `stdout`.
    void* first = dlsym(RTLD_DEFAULT, symbol.c_str());
    const bool is_of_libc = address == dlsym(libraries_.back(), symbol.c_str());
    return is_of_libc && first != nullptr ? first : address;
  }
  return nullptr;
}

void* ForeignCalls::Address(ForeignId id, bool is_called) {
  const std::string& symbol = module_.foreigns[id].symbol;
  if (addresses_[id] == nullptr) addresses_[id] = FindSymbol(symbol);
  if (addresses_[id] == nullptr && (is_called || !module_.foreigns[id].is_weak)) {
    machine_.Stop(Trap::Kind::kUnavailable,
                  absl::StrCat("no loaded library has the C symbol ", symbol));
  }
  return addresses_[id];
}

// C may copy this frame and return through it many times, so it owns no memory off the stack.
Word ForeignCalls::Call(ForeignId id, absl::Span<const Word> arguments) {
  const Foreign& foreign = module_.foreigns[id];
  if (prototypes_[id] == nullptr) {
    prototypes_[id] = std::make_unique<Prototype>();
    prototypes_[id]->builtin = FindBuiltin(module_, foreign);
    if (!prototypes_[id]->PrepareCall(module_.types, foreign)) {
      return machine_.Stop(Trap::Kind::kUnavailable, "libffi cannot make this call");
    }
  }
  Prototype& prototype = *prototypes_[id];
  if (prototype.builtin != nullptr) {
    const Word result = prototype.builtin(machine_, arguments.empty() ? 0 : arguments[0]);
    return foreign.result && IsScalar(foreign.result->type) ? result : 0;
  }
  auto* function = reinterpret_cast<void (*)()>(Address(id, /*is_called=*/true));
  auto* slots = static_cast<void**>(alloca(prototype.passed.size() * sizeof(void*)));
  void** next = slots;
  for (size_t index = 0; index < arguments.size(); ++index) {
    auto* slot = static_cast<char*>(alloca(SlotBytes(prototype.params[index])));
    ToC(machine_, foreign.params[index], prototype.params[index], arguments[index], slot);
    *next++ = slot;
    if (prototype.is_split[index]) *next++ = slot + sizeof(Word);
  }
  if (machine_.stopped()) return 0;
  auto* result = static_cast<char*>(alloca(SlotBytes(prototype.cif.rtype)));
  ffi_call(&prototype.cif, function, result, slots);
  return foreign.result ? FromC(machine_, *foreign.result, prototype.cif.rtype, result) : 0;
}

}  // namespace ingot::ir::interpreter
