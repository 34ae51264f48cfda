// Draws a program's types, globals and functions, in an order in which each can use the earlier.
#include "tests/random/generator.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "tests/random/body_writer.h"
#include "tests/random/program.h"

namespace ingot::random {

using ir::TypeId;
using ir::TypeKind;

namespace {

class Generator {
 public:
  Generator(uint64_t seed, const GeneratorOptions& options)
      : seed_(seed), program_(seed, options) {}

  ir::Module Run() {
    const GeneratorOptions& options = program_.options;
    program_.enabled_statements = dice_.Bits() | (dice_.OneIn(2) ? dice_.Bits() : 0);
    module_.dynamic_rounding = dice_.OneIn(12);
    module_.handles_signals = dice_.OneIn(20);
    module_.keeps_frames = dice_.OneIn(5);
    module_.sealed = dice_.OneIn(2);
    has_families_ = dice_.OneIn(module_.sealed ? 2 : 5);
    for (size_t count = dice_.OneIn(3) ? 2 : 0; count > 0; --count) {
      module_.source_functions.push_back({absl::StrCat("source", count)});
    }
    budget_ = static_cast<int>(dice_.Between(options.size / 2 + 1, options.size * 3 / 2 + 1));
    AddData();
    if (!dice_.OneIn(5)) program_.exception.push_back(ir::kI64);
    if (dice_.OneIn(3)) program_.exception.push_back(program_.SomeType());
    for (size_t count = dice_.From({0, 0, 1, 1, 2}); count > 0; --count) AddCCallee();
    if (options.always_both) {
      AddCallableType(TypeKind::kClosure);
      AddCoroutine();
    }
    for (size_t count = dice_.Between(0, !options.always_both + options.size / 8); count > 0;
         --count) {
      if (options.closures && dice_.OneIn(3)) {
        AddCallableType(TypeKind::kClosure);
      } else if (options.coroutines && dice_.OneIn(5)) {
        AddCoroutine();
      } else if (dice_.OneIn(8)) {
        AddCCallee();
      } else if (dice_.OneIn(has_families_ ? 2 : 8)) {
        AddCallableType(TypeKind::kCode);
      } else {
        AddGroup(SomeGroup());
      }
      if (dice_.OneIn(3)) AddData();
    }
    ir::Signature signature{.raises = dice_.OneIn(10)};
    if (signature.raises) signature.raised = program_.exception;
    if (dice_.OneIn(4)) signature.results = {ir::kI32};
    module_.entry = AddFunction(signature);
    BodyWriter(program_, module_.entry, std::max(budget_, 3)).WriteEntry();
    if (dice_.OneIn(3)) AddProfile();
    return std::move(module_);
  }

 private:
  // Counts that no run would give, as a stale profile may have.
  void AddProfile() {
    const auto count = [&] {
      return dice_.From<uint32_t>({0, 0, 1, 50, 5000, 5000, UINT32_MAX - 1});
    };
    for (ir::Function& function : module_.functions) {
      if (dice_.OneIn(8)) continue;
      function.runs = count();
      for (ir::Block& block : function.blocks) {
        if (block.terminator.op != ir::Op::kSwitch) continue;
        for (ir::Edge& edge : block.terminator.edges) edge.weight = count() + 1;
      }
    }
  }

  std::vector<ir::Field> SomeFields(size_t least, size_t most, bool may_be_mutable) {
    const bool is_packable = dice_.OneIn(4);
    may_be_mutable = may_be_mutable && !is_packable && dice_.OneIn(2);
    std::vector<ir::Field> fields(dice_.Between(least, most));
    for (ir::Field& field : fields) {
      field.type = is_packable && !dice_.OneIn(6)
                       ? dice_.From({ir::kBool, ir::kI8, ir::kI16, ir::kI32, ir::kF32})
                       : program_.SomeType();
      field.is_mutable = may_be_mutable && !dice_.OneIn(3);
    }
    return fields;
  }

  TypeId AddNamed(ir::Type type) {
    const TypeId id = module_.types.Declare(absl::StrCat("Type", module_.types.size()));
    module_.types.Define(id, std::move(type));
    return id;
  }

  TypeId AddSum() {
    const TypeId id = AddNamed({});
    ir::Type sum{.kind = TypeKind::kSum};
    const bool is_recursive = dice_.OneIn(2);
    const size_t count = is_recursive && !dice_.OneIn(3) ? 2 : dice_.Between(1, 4);
    for (size_t index = 0; index < count; ++index) {
      std::vector<ir::Field> fields;
      if (index == 0 ? dice_.OneIn(4) : !dice_.OneIn(4)) fields = SomeFields(1, 2, true);
      if (!fields.empty() && dice_.OneIn(3)) {
        fields.back() = {module_.types.Record(SomeFields(2, 3, false))};
      }
      for (bool more = is_recursive && index > 0; more; more = dice_.OneIn(5)) {
        fields.insert(fields.begin() + dice_.Below(fields.size() + 1), {id});
      }
      sum.variants.push_back({absl::StrCat("V", index), std::move(fields)});
    }
    if (dice_.OneIn(5)) {
      uint32_t number = dice_.From({ir::kVariantNumbers, 100u, 4u});
      for (ir::Variant& variant : sum.variants) variant.number = --number;
    }
    module_.types.Define(id, std::move(sum));
    return id;
  }

  // A tagged record, which most often extends an earlier one.
  TypeId AddMember() {
    ir::Type type{.tag = next_tag_++};
    if (program_.members.empty()) {
      program_.types.push_back(ir::kAny);
      program_.null = module_.globals.Add({"null", ir::kAny, ir::Global::Kind::kBogus});
      program_.nullable_cell = AddNamed({.fields = {{ir::kAny, true}}, .tag = next_tag_++});
    } else if (!dice_.OneIn(5)) {
      type.parent = dice_.From(program_.members);
      type.fields = module_.types[type.parent].fields;
    }
    for (const ir::Field field : SomeFields(0, 3, true)) {
      type.fields.push_back({dice_.OneIn(3) ? ir::kAny : field.type, field.is_mutable});
    }
    return program_.members.emplace_back(AddNamed(type));
  }

  TypeId AddDataType() {
    if (has_families_ && !dice_.OneIn(3)) return AddMember();
    if (dice_.OneIn(20)) return ir::kV128;
    ir::Type type;
    switch (dice_.Below(10)) {
      case 0:
        return ir::kAny;
      case 1:
      case 2:
      case 3:
        return AddSum();
      case 4:
        type = {.kind = TypeKind::kSequence, .fields = {{ir::kI8, !dice_.OneIn(3)}}};
        break;
      case 5:
      case 6:
        type = {.kind = TypeKind::kSequence, .fields = SomeFields(1, dice_.From({1, 3}), true)};
        break;
      default:
        type.fields = SomeFields(dice_.OneIn(8) ? 0 : 1, dice_.OneIn(10) ? 8 : 3, true);
    }
    if (dice_.OneIn(4)) type.tag = next_tag_++;
    return dice_.OneIn(3) ? AddNamed(type) : module_.types.Intern(type);
  }

  void AddData() {
    for (size_t count = dice_.Between(1, has_families_ ? 8 : 4); count > 0; --count) {
      program_.types.push_back(AddDataType());
      if (dice_.OneIn(3)) AddGlobal(program_.SomeType(), 0);
    }
  }

  ir::Value SomeStatic(TypeId type, int depth) {
    if (ir::IsScalar(type) && !dice_.OneIn(8)) return program_.SomeConstant(type);
    for (const ir::GlobalId id : module_.globals.ids()) {
      if (module_.globals[id].type == type && id != program_.null &&
          (depth > 2 || dice_.OneIn(2))) {
        return ir::Value::OfGlobal(type, id);
      }
    }
    return AddGlobal(type, depth + 1);
  }

  ir::Value AddGlobal(TypeId id, int depth) {
    using enum ir::Global::Kind;
    const ir::Type type = module_.types[id];
    ir::Global global{.type = id};
    const auto add_fields = [&](absl::Span<const ir::Field> fields) {
      for (const ir::Field& field : fields) global.args.push_back(SomeStatic(field.type, depth));
    };
    if (ir::IsScalar(id)) {
      global.args = {program_.SomeConstant(id)};
    } else if (id == ir::kV128) {
      global.kind = kBogus;
    } else if (id == ir::kAny) {
      const TypeId inner = program_.SomeType();
      global.kind = kAny;
      global.args = {SomeStatic(depth < 2 && program_.FitsInAny(inner) ? inner : ir::kI64, depth)};
    } else if (type.kind == TypeKind::kCode || type.kind == TypeKind::kClosure) {
      const Group& group = program_.SomeGroupOf(id);
      global.kind = group.captures.valid() ? kClosure : kCode;
      global.function = dice_.From(group.functions);
      if (group.captures.valid()) global.args = {SomeStatic(group.captures, depth)};
    } else if (type.kind != TypeKind::kSequence) {
      global.kind = kObject;
      if (type.kind == TypeKind::kSum && depth < 2)
        global.variant = dice_.Below(type.variants.size());
      add_fields(module_.types.Fields(id, global.variant));
    } else if (type.fields.size() == 1 && type.fields[0].type == ir::kI8) {
      global.kind = kBytes;
      global.bytes.resize(dice_.Below(20));
      for (char& byte : global.bytes) byte = static_cast<char>(dice_.Bits());
    } else {
      global.kind = kSequence;
      for (size_t count = dice_.Below(4); count > 0; --count) add_fields(type.fields);
    }
    global.name = absl::StrCat("g", module_.globals.size());
    return ir::Value::OfGlobal(id, module_.globals.Add(std::move(global)));
  }

  ir::FunctionId AddFunction(ir::Signature signature) {
    ir::Function function;
    function.name = absl::StrCat("f", module_.functions.size());
    function.signature = std::move(signature);
    return module_.functions.Add(std::move(function));
  }

  Group SomeGroup(bool yields = false) {
    Group group{.recurses = dice_.OneIn(2), .yields = yields};
    group.is_light = group.recurses && dice_.OneIn(2);
    ir::Signature& signature = group.signature;
    if (group.recurses) signature.params.push_back(ir::kI64);
    if (yields) signature.params.push_back(program_.stack);
    for (size_t count = dice_.OneIn(8) ? dice_.Between(7, 24) : dice_.Below(4); count > 0;
         --count) {
      signature.params.push_back(program_.SomeType());
    }
    signature.raises = dice_.OneIn(3);
    if (signature.raises) signature.raised = program_.exception;
    signature.returns = !signature.raises || !dice_.OneIn(10);
    if (!signature.returns) return group;
    for (const TypeId type : program_.types) {
      if (group.recurses && program_.RecursiveField(type, 1) && dice_.OneIn(2)) {
        signature.results = {type};
        return group;
      }
    }
    if (!dice_.OneIn(4)) signature.results = {ir::kI64};
    if (dice_.OneIn(2)) return group;
    for (size_t count = dice_.OneIn(8) ? dice_.Between(4, 12) : 1; count > 0; --count) {
      signature.results.push_back(program_.SomeType());
    }
    return group;
  }

  // Writes the functions, but does not yet let others call them.
  Group WriteGroup(Group group) {
    ir::Signature signature = group.signature;
    if (group.captures.valid()) signature.params.insert(signature.params.begin(), group.captures);
    for (size_t count = dice_.OneIn(4) ? 2 : 1; count > 0; --count) {
      group.functions.push_back(AddFunction(signature));
      module_.functions.back().is_stub = group.captures.valid() && dice_.OneIn(10);
    }
    for (const ir::FunctionId function : group.functions) {
      const int share = group.is_light ? dice_.Below(2) : dice_.Below(std::max(budget_, 2) / 2 + 1);
      budget_ -= share + 1;
      BodyWriter(program_, function, share).WriteMember(group);
    }
    return group;
  }

  void AddGroup(Group group) { program_.groups.push_back(WriteGroup(std::move(group))); }

  ir::ForeignId AddForeign(ir::Foreign foreign, std::string symbol) {
    foreign.name = absl::StrCat("c", module_.foreigns.size());
    foreign.symbol = std::move(symbol);
    return module_.foreigns.Add(std::move(foreign));
  }

  // Gives the foreign that is its prototype. The program may also call it as any other function.
  ir::ForeignId AddCallback(ir::Foreign prototype) {
    Group group;
    for (const auto& param : prototype.params) group.signature.params.push_back(param.type);
    if (prototype.result) group.signature.results = {prototype.result->type};
    const ir::FunctionId function = AddFunction(group.signature);
    const std::string symbol = absl::StrCat(kCallbackPrefix, "_", function.index);
    module_.functions[function].c_name = symbol;
    group.functions = {function};
    BodyWriter(program_, function, dice_.Below(2)).WriteCallback(group);
    if (dice_.OneIn(3)) program_.groups.push_back(std::move(group));
    prototype.kind = ir::Foreign::Kind::kCollects;
    return AddForeign(std::move(prototype), symbol);
  }

  void AddCCallee() {
    using enum ir::Foreign::Kind;
    const CFunction function = CFunctionOf(seed_, dice_.Below(kFunctionsPerLibrary));
    ir::Foreign prototype = program_.PrototypeOf(function);
    if (function.kind != CFunction::Kind::kCallsBack) {
      // A prototype may promise less than is true.
      prototype.kind = dice_.From({kImpure, kImpure, kCollects});
      if (function.kind == CFunction::Kind::kPure && !dice_.OneIn(3)) prototype.kind = kPure;
      program_.c_callees.push_back({AddForeign(std::move(prototype), function.name)});
    } else if (program_.coroutines.empty()) {
      // The interpreter cannot switch coroutines inside a callback.
      const ir::ForeignId callback = AddCallback(std::move(prototype));
      program_.c_callees.push_back(
          {program_.Foreign(function.name, {ir::kPtr, ir::kI64}, ir::kI64, kCollects), callback});
    }
  }

  void AddCallableType(TypeKind kind) {
    Group group = SomeGroup();
    ir::Type type{.kind = kind, .signature = group.signature};
    if (kind == TypeKind::kClosure && dice_.OneIn(4)) type.tag = next_tag_++;
    // Named, so that no earlier function can be given a value of it.
    group.value_type = AddNamed(type);
    std::vector<Group> written;
    for (size_t count = dice_.OneIn(4) ? 2 : 1; count > 0; --count) {
      if (kind == TypeKind::kClosure) {
        ir::Type captures{.kind = TypeKind::kCaptures, .fields = SomeFields(0, 3, false)};
        if (dice_.OneIn(2)) captures.fields.push_back({program_.types.back()});
        group.captures = AddNamed(captures);
      }
      written.push_back(WriteGroup(group));
    }
    program_.groups.insert(program_.groups.end(), written.begin(), written.end());
    program_.types.push_back(group.value_type);
    if (dice_.OneIn(4)) AddGlobal(group.value_type, 0);
  }

  void AddCoroutine() {
    if (!program_.stack.valid()) {
      program_.stack = module_.types.Intern({.kind = TypeKind::kStack});
      program_.link = module_.types.Intern(
          {.fields = {{program_.stack}, {ir::kBool, true}}, .tag = next_tag_++});
    }
    AddGroup(SomeGroup(/*yields=*/true));
    const ir::FunctionId start = AddFunction({{ir::kAny, ir::kAny}, {ir::kAny}});
    BodyWriter(program_, start, 0).WriteCoroutine(program_.groups.back());
    program_.coroutines.push_back(start);
  }

  const uint64_t seed_;
  Program program_;
  Dice& dice_ = program_.dice;
  ir::Module& module_ = program_.module;
  int budget_ = 0;
  bool has_families_ = false;
  uint32_t next_tag_ = 1;
};

}  // namespace

ir::Module Generate(uint64_t seed, const GeneratorOptions& options) {
  return Generator(seed, options).Run();
}

}  // namespace ingot::random
