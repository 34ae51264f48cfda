// `dissolve-objects` replaces an object that never leaves the function that makes it with one value
// for each field. It is for objects with an identity, such as an iterator or a box, once `inline`
// has brought all their uses together; `shrink` and `unbox` see through the others.
//
//   %counter: Counter = new 0
//   set[0] %counter, %n               =>    return %n
//   %last = get[0] %counter
//   return %last
#include <optional>
#include <utility>
#include <vector>

#include "pipeline/ir/graph.h"
#include "pipeline/passes/pass.h"
#include "pipeline/passes/rewrite.h"
#include "pipeline/passes/scalar/clean_up.h"
#include "pipeline/passes/walks.h"

namespace ingot::passes {
namespace {

struct DissolveOptions : Options {
  uint64_t fields = Number("fields", 24, {.most = 1000}, "The most fields in such an object.");
};

class Dissolver {
 public:
  Dissolver(Function& function, FunctionContext& context, const DissolveOptions& options)
      : function_(function), context_(context), types_(context.module.types), options_(options) {}

  void Run() {
    FindObjects();
    if (objects_.empty()) return;
    FindEscapes();
    const size_t dissolved = std::ranges::count(objects_, false, &Object::escapes);
    if (dissolved == 0) return;
    constexpr uint64_t kMostGrowth = 4;
    IdVector<BlockId, Block> before = function_.blocks;
    Rewrite();
    if (!TryToBuildSsa(function_, context_, kMostGrowth)) {
      function_.blocks = std::move(before);
      function_.locals.clear();
      return;
    }
    context_.changes.Add("objects", dissolved);
    context_.analyses.Invalidate();
    Shrink(function_, context_);
  }

 private:
  struct Object {
    TypeId type;
    size_t fields;  // Of all its elements.
    bool escapes = false;
    uint32_t first_local = 0;
  };

  Object* ObjectOf(ValueId value) {
    if (!object_of_.contains(value) || !object_of_[value]) return nullptr;
    return &objects_[*object_of_[value]];
  }
  Object* Dissolved(ValueId value) {
    Object* object = ObjectOf(value);
    return object != nullptr && !object->escapes ? object : nullptr;
  }

  bool IsCandidate(const Instruction& made) const {
    if (made.op != Op::kNew && made.op != Op::kSeqOf) return false;
    const TypeId type = function_.TypeOf(made.result);
    const bool is_record = types_.kind(type) == TypeKind::kRecord && types_.HasIdentity(type);
    const bool is_listed = made.op == Op::kSeqOf && !types_.Fields(type).empty();
    return (is_record || is_listed) && made.args.size() <= options_.fields;
  }

  // Whether the result is its operand, which is an object, at another type.
  bool IsAlias(const Instruction& instruction) {
    if (instruction.op != Op::kAnyFrom && instruction.op != Op::kAnyAssume) return false;
    const Object* object = ObjectOf(instruction.args[0]);
    if (object == nullptr) return false;
    return instruction.op == Op::kAnyFrom ||
           types_.IsSubtype(object->type, function_.TypeOf(instruction.result));
  }

  void FindObjects() {
    for (const BlockId block : ir::ReversePostorder(function_)) {
      for (const Instruction& instruction : function_.blocks[block].instructions) {
        if (IsCandidate(instruction)) {
          object_of_[instruction.result] = objects_.size();
          objects_.push_back({function_.TypeOf(instruction.result), instruction.args.size()});
        } else if (IsAlias(instruction)) {
          object_of_[instruction.result] = object_of_[instruction.args[0]];
        }
      }
    }
  }

  // The field of `object` that an instruction reads or writes, if it does so and that is known.
  std::optional<uint32_t> FieldOf(const Instruction& access, const Object& object) const {
    if (access.op == Op::kGet || access.op == Op::kSet) return access.field();
    if (access.op != Op::kSeqGet && access.op != Op::kSeqSet) return std::nullopt;
    const Value& index = function_.values[access.args[1]];
    const size_t width = types_.Fields(object.type).size();
    if (!index.is_constant() || index.bits >= object.fields / width) return std::nullopt;
    return index.bits * width + access.field();
  }

  void FindEscapes() {
    const auto escape = [&](ValueId value) {
      if (Object* object = ObjectOf(value)) object->escapes = true;
    };
    for (const Block& block : function_.blocks) {
      ir::ForEachTerminatorUse(block.terminator, escape);
      for (const Instruction& instruction : block.instructions) {
        if (instruction.args.empty() || instruction.op == Op::kSame) continue;
        const Object* first = ObjectOf(instruction.args[0]);
        const bool keeps_first =
            first != nullptr && (IsAlias(instruction) || instruction.op == Op::kSeqLength ||
                                 FieldOf(instruction, *first).has_value());
        std::for_each(instruction.args.begin() + (keeps_first ? 1 : 0), instruction.args.end(),
                      escape);
      }
    }
  }

  void Rewrite() {
    for (Object& object : objects_) {
      if (object.escapes) continue;
      object.first_local = function_.locals.size();
      const absl::Span<const ir::Field> fields = types_.Fields(object.type);
      for (size_t field = 0; field < object.fields; ++field) {
        function_.locals.push_back(fields[field % fields.size()].type);
      }
    }
    for (Block& block : function_.blocks) {
      for (Instruction& old : std::exchange(block.instructions, {})) {
        Rewrite(std::move(old), block.instructions);
      }
    }
  }

  void Rewrite(Instruction old, std::vector<Instruction>& into) {
    const auto add = [&](Op op, ValueId result, ValueList args, uint32_t local = 0) {
      into.push_back({op, result, std::move(args), {local}, old.position});
    };
    const Object* used = old.args.empty() ? nullptr : Dissolved(old.args[0]);
    if (old.op == Op::kSame && (used != nullptr || Dissolved(old.args[1]) != nullptr)) {
      add(Op::kCopy, old.result, {function_.Constant(ir::kBool, used == Dissolved(old.args[1]))});
    } else if (const Object* made = old.result.valid() ? Dissolved(old.result) : nullptr) {
      if (used != nullptr) return;
      for (uint32_t field = 0; field < old.args.size(); ++field) {
        add(Op::kLocalSet, {}, {old.args[field]}, made->first_local + field);
      }
    } else if (used == nullptr) {
      into.push_back(std::move(old));
    } else if (old.op == Op::kSeqLength) {
      const size_t length = used->fields / types_.Fields(used->type).size();
      add(Op::kCopy, old.result, {function_.Constant(ir::kI64, length)});
    } else if (old.result.valid()) {
      add(Op::kLocalGet, old.result, {}, used->first_local + *FieldOf(old, *used));
    } else {
      add(Op::kLocalSet, {}, {old.args.back()}, used->first_local + *FieldOf(old, *used));
    }
  }

  Function& function_;
  FunctionContext& context_;
  const ir::TypeTable& types_;
  const DissolveOptions& options_;
  std::vector<Object> objects_;
  ValueTable<std::optional<uint32_t>> object_of_{function_};
};

void DissolveObjects(Function& function, FunctionContext& context, const DissolveOptions& options) {
  // Copies of a frame share an object, and would not share values.
  if (context.module.reenters_stacks || !function.locals.empty()) return;
  RemoveDeadBlocks(function, context);
  Dissolver(function, context, options).Run();
}

}  // namespace

INGOT_EXPORT_PASS(DissolveObjects);

}  // namespace ingot::passes
