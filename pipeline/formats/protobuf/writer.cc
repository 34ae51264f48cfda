// Writes a module as messages.
#include <bit>
#include <cmath>

#include "google/protobuf/arena.h"
#include "ingot/v1/ir.pb.h"
#include "pipeline/formats/formats.h"
#include "pipeline/support/check.h"
#include "pipeline/support/utf8.h"

namespace ingot::formats {
namespace {

using google::protobuf::RepeatedPtrField;
using ir::Immediate;
using ir::TypeId;
using ir::TypeKind;

// A message's strings must be UTF-8, but a file's name may be any bytes.
std::string AsUtf8(absl::string_view bytes) { return ReplaceInvalidUtf8(bytes, "\ufffd"); }

void WriteType(TypeId type, v1::Type* out) {
  if (type.index < ir::kPrimitiveTypeCount) {
    out->set_primitive(static_cast<v1::Type::Primitive>(v1::Type::BOOL + type.index));
  } else {
    out->set_defined(type.index - ir::kPrimitiveTypeCount);
  }
}

void WriteTypes(const std::vector<TypeId>& types, RepeatedPtrField<v1::Type>* out) {
  for (const TypeId type : types) WriteType(type, out->Add());
}

template <typename Message>
void WriteFields(const std::vector<ir::Field>& fields, Message* out) {
  for (const ir::Field& field : fields) {
    v1::Field* written = out->add_fields();
    WriteType(field.type, written->mutable_type());
    written->set_is_mutable(field.is_mutable);
  }
}

void WriteSignature(const ir::Signature& signature, v1::Signature* out) {
  WriteTypes(signature.params, out->mutable_params());
  WriteTypes(signature.results, out->mutable_results());
  WriteTypes(signature.raised, out->mutable_raised());
  out->set_never_returns(!signature.returns);
  out->set_may_raise(signature.raises);
}

void WriteDefinition(const ir::Type& type, v1::TypeDefinition* out) {
  out->set_name(type.name);
  if (type.tag) out->set_tag(*type.tag);
  if (type.parent.valid()) out->set_parent(type.parent.index - ir::kPrimitiveTypeCount);
  switch (type.kind) {
    case TypeKind::kRecord:
      return WriteFields(type.fields, out->mutable_record());
    case TypeKind::kSequence:
      return WriteFields(type.fields, out->mutable_sequence());
    case TypeKind::kCaptures:
      return WriteFields(type.fields, out->mutable_captures());
    case TypeKind::kWeak:
      return WriteType(type.fields[0].type, out->mutable_weak());
    case TypeKind::kCode:
      return WriteSignature(type.signature, out->mutable_code());
    case TypeKind::kClosure:
      return WriteSignature(type.signature, out->mutable_closure());
    case TypeKind::kStack:
      out->mutable_stack();
      return;
    case TypeKind::kSum:
      out->mutable_sum();  // It may have no variants.
      for (const ir::Variant& variant : type.variants) {
        v1::Sum::Variant* written = out->mutable_sum()->add_variants();
        written->set_name(variant.name);
        WriteFields(variant.fields, written);
        if (variant.number) written->set_number(*variant.number);
      }
      return;
    default:
      INGOT_UNREACHABLE("each kind of type that is not primitive has a message");
  }
}

template <typename Message>
void WritePosition(const ir::Position& position, Message* out) {
  if (position.line == 0) return;
  out->mutable_position()->set_file(position.file);
  out->mutable_position()->set_line(position.line);
  out->mutable_position()->set_column(position.column);
}

void WriteForeign(const ir::Foreign& foreign, v1::Foreign* out) {
  const auto write_param = [](const ir::Foreign::Param& param, v1::Foreign::Param* written) {
    WriteType(param.type, written->mutable_type());
    written->set_is_signed(param.is_signed);
    written->set_by_value(param.by_value);
  };
  out->set_name(foreign.name);
  if (foreign.symbol != foreign.name) out->set_symbol(foreign.symbol);
  for (const ir::Foreign::Param& param : foreign.params) write_param(param, out->add_params());
  if (foreign.result) write_param(*foreign.result, out->mutable_result());
  if (foreign.fixed_params) out->set_fixed_params(*foreign.fixed_params);
  out->set_kind(static_cast<v1::Foreign::Kind>(foreign.kind));
  out->set_is_weak(foreign.is_weak);
}

void WriteConstantOrGlobal(const ir::Module& module, const ir::Value& value, v1::Operand* out) {
  if (value.is_global()) return out->set_global_name(module.globals[value.global()].name);
  if (value.type == ir::kBool) return out->set_boolean(value.bits != 0);
  WriteType(value.type, out->mutable_type());
  if (value.type == ir::kV128) return out->set_integer(0);
  if (!ir::IsFloat(value.type)) return out->set_integer(ir::SignExtend(value.bits, value.type));
  const double real = value.type == ir::kF32
                          ? std::bit_cast<float>(static_cast<uint32_t>(value.bits))
                          : std::bit_cast<double>(value.bits);
  if (std::isnan(real)) return out->set_bits(value.bits);
  out->set_real(real);
}

void WriteGlobal(const ir::Module& module, const ir::Global& global, v1::Global* out) {
  out->set_name(global.name);
  WriteType(global.type, out->mutable_type());
  out->set_linkage(static_cast<v1::Linkage>(global.linkage));
  out->set_kind(static_cast<v1::Global::Kind>(global.kind));
  for (const ir::Value& arg : global.args) WriteConstantOrGlobal(module, arg, out->add_operands());
  if (global.kind == ir::Global::Kind::kBytes) out->set_data(global.bytes);
  if (global.NamesFunction()) out->set_function(module.functions[global.function].name);
  out->set_variant(global.variant);
  out->set_element_fields(global.element_fields);
  out->set_is_mutable(global.is_mutable);
}

class FunctionWriter {
 public:
  FunctionWriter(const ir::Module& module, const ir::Function& function)
      : module_(module), function_(function) {}

  void Write(v1::Function* out) const {
    out->set_name(function_.name);
    WriteSignature(function_.signature, out->mutable_signature());
    WriteTypes(function_.locals, out->mutable_locals());
    out->set_linkage(static_cast<v1::Linkage>(function_.linkage));
    out->set_c_name(function_.c_name);
    out->set_is_stub(function_.is_stub);
    if (function_.runs) out->set_runs(*function_.runs);
    WritePosition(function_.position, out);
    for (const ir::Block& block : function_.blocks) WriteBlock(block, out->add_blocks());
  }

 private:
  void WriteBlock(const ir::Block& block, v1::Block* out) const {
    if (!block.name.empty()) out->set_name(AsUtf8(block.name));
    for (const ir::ValueId param : block.params) WriteVariable(param, out->add_params());
    v1::Instruction* last = nullptr;
    ir::ForEachInstruction(block, [&](const ir::Instruction& instruction) {
      last = out->add_instructions();
      WriteInstruction(instruction, last);
    });
    const ir::Terminator& terminator = block.terminator;
    for (size_t index = 0; index < terminator.edges.size(); ++index) {
      v1::Edge* edge = last->add_edges();
      edge->set_block(terminator.edges[index].target.index);
      edge->set_weight(terminator.edges[index].weight);
      WriteOperands(terminator.edges[index].args, edge->mutable_args());
      if (index < terminator.cases.size()) {
        const TypeId type = function_.TypeOf(terminator.args[0]);
        edge->set_case_value(
            ir::SignExtend(terminator.cases[index], ir::IsInteger(type) ? type : ir::kI64));
      }
    }
  }

  void WriteVariable(ir::ValueId id, v1::Variable* out) const {
    out->set_id(id.index);
    WriteType(function_.TypeOf(id), out->mutable_type());
    if (const std::string name = function_.NameOf(id); !name.empty()) out->set_name(AsUtf8(name));
  }

  void WriteOperands(const ir::ValueList& operands, RepeatedPtrField<v1::Operand>* out) const {
    for (const ir::ValueId id : operands) {
      if (function_.values[id].is_variable()) {
        out->Add()->set_variable(id.index);
      } else {
        WriteConstantOrGlobal(module_, function_.values[id], out->Add());
      }
    }
  }

  void WriteInstruction(const ir::Instruction& instruction, v1::Instruction* out) const {
    const ir::OpInfo& info = ir::InfoOf(instruction.op);
    out->set_op(info.name.data(), info.name.size());
    if (instruction.result.valid()) WriteVariable(instruction.result, out->mutable_result());
    WriteOperands(instruction.args, out->mutable_operands());
    WritePosition(instruction.position, out);
    for (size_t slot = 0; slot < info.immediates.size(); ++slot) {
      WriteImmediate(info.immediates[slot], instruction.immediates[slot], out);
    }
  }

  void WriteImmediate(Immediate kind, uint32_t value, v1::Instruction* out) const {
    switch (kind) {
      case Immediate::kNone:
        return;
      case Immediate::kVariant:
        return out->set_variant(value);
      case Immediate::kField:
        return out->set_field(value);
      case Immediate::kType:
        if (value != 0) WriteType(TypeId(value), out->mutable_type());
        return;
      case Immediate::kFunction:
        return out->set_function(module_.functions[ir::FunctionId(value)].name);
      case Immediate::kForeign:
        return out->set_foreign(module_.foreigns[ir::ForeignId(value)].name);
      case Immediate::kLocal:
        return out->set_local(value);
      case Immediate::kSourceFunction:
        return out->set_source_function(value);
      case Immediate::kNumber:
        return out->add_numbers(value);
    }
  }

  const ir::Module& module_;
  const ir::Function& function_;
};

}  // namespace

void WriteMessage(const ir::Module& module, v1::Module& message) {
  message.Clear();
  message.set_format_version(kFormatVersion);
  message.set_stage(static_cast<v1::Stage>(module.stage));
  message.set_dynamic_rounding(module.dynamic_rounding);
  message.set_handles_signals(module.handles_signals);
  message.set_reenters_stacks(module.reenters_stacks);
  message.set_keeps_frames(module.keeps_frames);
  message.set_sealed(module.sealed);
  if (module.entry.valid()) message.set_entry(module.functions[module.entry].name);
  for (const std::string& file : module.source_files) message.add_source_files(AsUtf8(file));
  for (const ir::SourceFunction& source : module.source_functions) {
    v1::SourceFunction* written = message.add_source_functions();
    written->set_name(AsUtf8(source.name));
    WritePosition(source.position, written);
  }
  for (size_t index = ir::kPrimitiveTypeCount; index < module.types.size(); ++index) {
    WriteDefinition(module.types[TypeId(index)], message.add_types());
  }
  for (const ir::Foreign& foreign : module.foreigns) WriteForeign(foreign, message.add_foreigns());
  for (const ir::Global& global : module.globals)
    WriteGlobal(module, global, message.add_globals());
  for (const ir::Function& function : module.functions) {
    FunctionWriter(module, function).Write(message.add_functions());
  }
}

std::string WriteProtobuf(const ir::Module& module) {
  google::protobuf::Arena arena;
  auto* message = google::protobuf::Arena::CreateMessage<v1::Module>(&arena);
  WriteMessage(module, *message);
  return message->SerializeAsString();
}

}  // namespace ingot::formats
