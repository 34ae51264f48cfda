// Turns one rooted function into LLVM IR: its blocks, calls and roots.
#include <algorithm>
#include <map>
#include <vector>

#include "codegen/llvm/c_structs.h"
#include "codegen/llvm/debug_info.h"
#include "codegen/llvm/heap_emitter.h"
#include "ingot/abi.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
#include "pipeline/ir/c_struct.h"
#include "pipeline/ir/semantics.h"

namespace ingot::codegen {
namespace {

using ir::BlockId;
using ir::Op;
using ir::ValueId;
using llvm::BasicBlock;
using llvm::Value;

constexpr char kProfileField[] = "ingot_profile_current";

// The blocks are in reverse postorder. A reference that is reloaded has several definitions: like
// the heap pointer it is kept in a stack slot, and LLVM builds its SSA form at the end.
class FunctionLowering {
 public:
  FunctionLowering(ModuleLowering& module, ir::FunctionId id)
      : module_(module),
        source_(module.source().functions[id]),
        emitter_(module, *module.FunctionOf(id)),
        heap_(emitter_, Start()),
        values_(source_.values.size(), nullptr),
        homes_(source_.values.size(), nullptr),
        slots_(source_.values.size(), 0),
        blocks_(source_.blocks.size()) {}

  void Run(ir::FunctionId own_id) {
    DebugInfo* const debug_info = module_.debug_info();
    const auto locate = [&](const ir::Instruction& instruction) {
      if (debug_info != nullptr) emitter_.SetCurrentDebugLocation(debug_info->Locate(instruction));
    };
    if (debug_info != nullptr) {
      emitter_.SetCurrentDebugLocation(debug_info->StartFunction(own_id, emitter_.function()));
    }
    heap_.SetHeapPointer(emitter_.function().getArg(0));
    Survey();
    blocks_[ir::kEntryBlock].start = emitter_.GetInsertBlock();
    blocks_[ir::kEntryBlock].params = emitter_.ReceiveParams(source_.signature.params);
    for (const BlockId id : source_.blocks.ids()) {
      const ir::Block& block = source_.blocks[id];
      emitter_.SetInsertPoint(blocks_[id].start);
      if (debug_info != nullptr) debug_info->StartBlock(id);
      for (size_t index = 0; index < block.params.size(); ++index) {
        Define(block.params[index], blocks_[id].params[index]);
      }
      for (const ir::Instruction& instruction : block.instructions) {
        locate(instruction);
        Value* result = Lower(instruction);
        if (instruction.result.valid()) Define(instruction.result, result);
      }
      locate(block.terminator);
      LowerTerminator(block.terminator);
    }
    llvm::DominatorTree dominators(emitter_.function());
    llvm::PromoteMemToReg(stack_slots_, dominators);
  }

 private:
  struct Target {
    BasicBlock* start = nullptr;
    uint32_t edges = 0;  // That lead here. With more than one, the parameters are phis.
    Values params;
    BasicBlock* last_source = nullptr;
  };

  // Makes the entry block, and gives the heap pointer's slot.
  llvm::AllocaInst* Start() {
    module_.AddDefinitionAttributes(emitter_.function());
    if (module_.source().dynamic_rounding) {
      emitter_.setIsFPConstrained(true);
      emitter_.setDefaultConstrainedExcept(llvm::fp::ebIgnore);
      emitter_.function().addFnAttr(llvm::Attribute::StrictFP);
    }
    emitter_.SetInsertPoint(emitter_.NewBlock());
    return NewStackSlot();
  }

  llvm::AllocaInst* NewStackSlot() {
    return stack_slots_.emplace_back(emitter_.CreateAlloca(emitter_.getPtrTy()));
  }

  void Survey() {
    for (const ir::Block& block : source_.blocks) {
      for (const ir::Edge& edge : block.terminator.edges) ++blocks_[edge.target].edges;
      for (const ir::Instruction& instruction : block.instructions) {
        if (instruction.op == Op::kRootSpill)
          slots_[instruction.args[0]] = instruction.immediates[0];
        if (instruction.op == Op::kRootReload && homes_[instruction.args[0]] == nullptr) {
          homes_[instruction.args[0]] = NewStackSlot();
        }
      }
    }
    for (const BlockId id : source_.blocks.ids()) {
      if (id == ir::kEntryBlock) continue;
      Target& target = blocks_[id];
      target.start = emitter_.NewBlock();
      if (target.edges == 1) continue;
      for (const ValueId param : source_.blocks[id].params) {
        target.params.push_back(llvm::PHINode::Create(module_.TypeOf(source_.TypeOf(param)),
                                                      target.edges, "", target.start));
      }
    }
  }

  void Define(ValueId id, Value* value) {
    values_[id] = value;
    if (homes_[id] != nullptr) emitter_.CreateStore(value, homes_[id]);
  }

  Value* Use(ValueId id) {
    const ir::Value& value = source_.values[id];
    if (homes_[id] != nullptr) return emitter_.CreateLoad(emitter_.getPtrTy(), homes_[id]);
    if (value.is_variable()) return values_[id];
    if (value.is_global() &&
        module_.source().globals[value.global()].kind == ir::Global::Kind::kValue) {
      return emitter_.Load(value.type, module_.ConstantOf(value), kImmutableClass);
    }
    return values_[id] = values_[id] != nullptr ? values_[id] : module_.ConstantOf(value);
  }

  Values Uses(const ir::ValueList& ids) {
    Values values;
    for (const ValueId id : ids) values.push_back(Use(id));
    return values;
  }

  llvm::FunctionCallee DeclareForeign(const ir::Foreign& foreign) {
    std::vector<llvm::Type*> params;
    for (const auto& param : foreign.params) params.push_back(module_.TypeOf(param.type));
    params.resize(foreign.fixed_params.value_or(params.size()));
    llvm::Type* result = module_.TypeOf(foreign.result ? foreign.result->type : ir::TypeId());
    return module_.DeclareC(
        foreign.symbol, llvm::FunctionType::get(result, params, foreign.fixed_params.has_value()),
        false);
  }

  Value* CallForeign(const ir::Foreign& foreign, Values args) {
    const bool collects = foreign.kind == ir::Foreign::Kind::kCollects;
    if (ir::PassesStructs(foreign)) {
      if (collects) heap_.EnterRuntime();
      Value* result = CallWithStructs(emitter_, foreign, args);
      if (collects) heap_.LeaveRuntime();
      return result;
    }
    const size_t fixed = foreign.fixed_params.value_or(args.size());
    for (size_t index = fixed; index < args.size(); ++index) {
      // C's default promotions.
      const auto [type, is_signed, by_value] = foreign.params[index];
      if (type == ir::kF32) args[index] = emitter_.CreateFPExt(args[index], emitter_.getDoubleTy());
      if (type < ir::kI32) {
        args[index] = emitter_.CreateIntCast(args[index], emitter_.getInt32Ty(),
                                             is_signed && type != ir::kBool);
      }
    }
    if (collects) heap_.EnterRuntime();
    llvm::CallInst* call = emitter_.CreateCall(DeclareForeign(foreign), args);
    if (collects) heap_.LeaveRuntime();
    // What the program calls is what runs, on every target, whatever LLVM knows of the name.
    call->addFnAttr(llvm::Attribute::NoBuiltin);
    if (foreign.kind == ir::Foreign::Kind::kPure) {
      call->addFnAttr(llvm::Attribute::WillReturn);
      call->setMemoryEffects(module_.source().dynamic_rounding
                                 ? llvm::MemoryEffects::inaccessibleMemOnly()
                                 : llvm::MemoryEffects::none());
    }
    for (size_t index = 0; index < args.size(); ++index) {
      ir::Foreign::Param param = foreign.params[index];
      if (index >= fixed) param.type = std::max(param.type, ir::kI32);
      const llvm::Attribute::AttrKind extension = CExtension(module_, param);
      if (extension != llvm::Attribute::None) call->addParamAttr(index, extension);
    }
    return call;
  }

  Value* ProfileField() {
    llvm::GlobalVariable* field =
        module_.target().getOrInsertGlobal(kProfileField, emitter_.getPtrTy());
    field->setVisibility(llvm::GlobalValue::HiddenVisibility);
    return field;
  }

  Value* Lower(const ir::Instruction& instruction) {
    const ir::TypeId type =
        instruction.result.valid() ? source_.TypeOf(instruction.result) : ir::TypeId();
    switch (instruction.op) {
      case Op::kEnter:
      case Op::kLeave:
      case Op::kCount:
      case Op::kKeepAlive:
        return nullptr;
      case Op::kCode:
        return module_.FunctionOf(instruction.function());
      case Op::kForeignAddress:
        if (module_.source().foreigns[instruction.foreign()].symbol == kProfileField) {
          return ProfileField();
        }
        return DeclareForeign(module_.source().foreigns[instruction.foreign()]).getCallee();
      case Op::kForeignCall:
        return CallForeign(module_.source().foreigns[instruction.foreign()],
                           Uses(instruction.args));
      case Op::kPtrLoad:
        return emitter_.Load(type, Use(instruction.args[0]), std::nullopt, false);
      case Op::kPtrStore: {
        const Values args = Uses(instruction.args);
        if (args[0]->getName() == kProfileField) {
          // A signal handler reads it.
          emitter_.CreateStore(args[1], args[0], /*isVolatile=*/true)
              ->setMetadata(llvm::LLVMContext::MD_tbaa, module_.AliasTag(kContextClass));
          return nullptr;
        }
        emitter_.Store(args[1], args[0], std::nullopt, false);
        return nullptr;
      }
      case Op::kHeapCollect:
        heap_.EnterRuntime();
        emitter_.CallRuntime("ingot_heap_collect", emitter_.getVoidTy(), {}, true);
        heap_.LeaveRuntime();
        return nullptr;
      case Op::kRootSpill: {
        Value* value = Use(instruction.args[0]);
        emitter_.Store(value, heap_.SlotAddress(instruction.immediates[0]), kFrameClass);
        return nullptr;
      }
      case Op::kRootReload:
        Define(instruction.args[0],
               emitter_.Load(ir::kRef, heap_.SlotAddress(instruction.immediates[0]), kFrameClass));
        return nullptr;
      case Op::kRootFrame: {
        std::vector<uint32_t> live;
        for (const ValueId root : instruction.args) live.push_back(slots_[root]);
        heap_.SetLiveSlots(std::move(live));
        return nullptr;
      }
      default:
        if (instruction.op >= Op::kObjNew && instruction.op <= Op::kObjAddress) {
          return heap_.EmitObjectOperation(instruction, source_, Uses(instruction.args));
        }
        return EmitArithmetic(emitter_, instruction.op, module_.TypeOf(type),
                              Uses(instruction.args));
    }
  }

  // Records that the current block branches along an edge, and gives the block to branch to.
  BasicBlock* Follow(const ir::Edge& edge, Values values = {}) {
    values.append(Uses(edge.args));
    Target& target = blocks_[edge.target];
    if (target.edges == 1) {
      target.params = std::move(values);
      return target.start;
    }
    if (values.empty()) return target.start;
    BasicBlock* from = emitter_.GetInsertBlock();
    // A phi has one value for each predecessor, so a second edge needs a block of its own.
    const bool is_second = std::exchange(target.last_source, from) == from;
    if (is_second) {
      from = emitter_.NewBlock();
      llvm::BranchInst::Create(target.start, from);
    }
    for (size_t index = 0; index < values.size(); ++index) {
      llvm::cast<llvm::PHINode>(target.params[index])->addIncoming(values[index], from);
    }
    return is_second ? from : target.start;
  }

  llvm::MDNode* Weights(llvm::ArrayRef<uint32_t> weights) {
    if (std::ranges::count(weights, 0) > 0) return nullptr;
    return llvm::MDBuilder(module_.context()).createBranchWeights(weights);
  }

  // The second edge is the rare one.
  void BranchUnless(Value* is_rare, const ir::Terminator& terminator, Values produced) {
    BasicBlock* usual = Follow(terminator.edges[0], std::move(produced));
    BasicBlock* rare = Follow(terminator.edges[1]);
    emitter_.CreateCondBr(is_rare, rare, usual, Weights({1, 2000}));
  }

  void LowerSwitch(const ir::Terminator& terminator) {
    Value* key = Use(terminator.args[0]);
    llvm::SmallVector<BasicBlock*, 4> targets;
    llvm::SmallVector<uint32_t, 4> weights;
    // Equal edges share one block, or a wide switch would make a phi as wide.
    std::map<std::pair<ir::BlockId, ir::ValueList>, std::pair<size_t, BasicBlock*>> shared;
    for (const ir::Edge& edge : terminator.edges) ++shared[{edge.target, edge.args}].first;
    for (const ir::Edge& edge : terminator.edges) {
      auto& [count, block] = shared[{edge.target, edge.args}];
      if (count > 1) blocks_[edge.target].last_source = emitter_.GetInsertBlock();
      if (block == nullptr) block = Follow(edge);
      targets.push_back(block);
      weights.push_back(edge.weight);
    }
    const auto constant = [&](size_t index) {
      return emitter_.getIntN(key->getType()->getIntegerBitWidth(), terminator.cases[index]);
    };
    if (targets.size() == 2) {
      const bool is_truth = key->getType()->isIntegerTy(1) && terminator.cases[0] == 1;
      emitter_.CreateCondBr(is_truth ? key : emitter_.CreateICmpEQ(key, constant(0)), targets[0],
                            targets[1], Weights(weights));
      return;
    }
    // LLVM's default comes first.
    std::rotate(weights.begin(), weights.end() - 1, weights.end());
    llvm::SwitchInst* choice = emitter_.CreateSwitch(
        key, targets.back(), targets.size() - 1, targets.size() > 1 ? Weights(weights) : nullptr);
    for (size_t index = 0; index + 1 < targets.size(); ++index) {
      choice->addCase(constant(index), targets[index]);
    }
  }

  // One block that passes an exception on serves all calls.
  BasicBlock* Propagate() {
    if (propagate_ == nullptr) {
      const llvm::IRBuilderBase::InsertPointGuard guard(emitter_);
      emitter_.SetInsertPoint(propagate_ = emitter_.NewBlock());
      emitter_.ReturnRaised();
    }
    return propagate_;
  }

  void LowerCall(const ir::Terminator& terminator) {
    const ir::Signature& callee = ir::CalleeSignature(module_.source(), source_, terminator);
    const bool is_direct = terminator.op == Op::kCall || terminator.op == Op::kTailCall;
    const Values args = Uses(terminator.args);
    Value* shadow = heap_.PushFrame();
    llvm::CallInst* call = emitter_.CallIngot(
        is_direct ? module_.FunctionOf(terminator.function()) : args[0], heap_.HeapPointer(),
        shadow, llvm::ArrayRef(args).drop_front(!is_direct));
    if (ir::IsTailCall(terminator.op)) {
      call->setTailCallKind(llvm::CallInst::TCK_MustTail);
      emitter_.CreateRet(call);
      return;
    }
    Value* heap = emitter_.CreateExtractValue(call, 0);
    BasicBlock* handler = terminator.edges.size() > 1 ? emitter_.NewBlock() : nullptr;
    if (callee.raises || handler != nullptr) {
      Value* raised = !callee.raises   ? emitter_.getFalse()
                      : callee.returns ? emitter_.CreateIsNull(heap)
                                       : emitter_.getTrue();
      emitter_.BranchRarely(raised, handler != nullptr ? handler : Propagate());
    }
    heap_.SetHeapPointer(heap);
    emitter_.CreateBr(Follow(terminator.edges[0], emitter_.ReceiveResults(call, callee.results)));
    if (handler == nullptr) return;
    emitter_.SetInsertPoint(handler);
    heap_.LeaveRuntime();
    emitter_.CreateBr(Follow(terminator.edges[1], emitter_.ReceiveRaised(callee.raised)));
  }

  void LowerTerminator(const ir::Terminator& terminator) {
    if (ir::IsCall(terminator.op)) return LowerCall(terminator);
    if (terminator.op == Op::kSwitch) return LowerSwitch(terminator);
    const Values args = Uses(terminator.args);
    switch (terminator.op) {
      case Op::kJump:
        emitter_.CreateBr(Follow(terminator.edges[0]));
        return;
      case Op::kReturn:
        return emitter_.Return(heap_.HeapPointer(), args);
      case Op::kRaise:
        emitter_.StoreRaised(heap_.HeapPointer(), args);
        emitter_.CreateBr(Propagate());
        return;
      case Op::kUnreachable:
        emitter_.CreateUnreachable();
        return;
      case Op::kHeapCheck: {
        Value* heap = heap_.HeapPointer();
        return BranchUnless(emitter_.CreateICmpUGT(heap, emitter_.LoadHeapLimit()), terminator, {});
      }
      default: {
        const auto [result, overflows] = EmitChecked(emitter_, terminator.op, args[0], args[1]);
        return BranchUnless(overflows, terminator, {result});
      }
    }
  }

  ModuleLowering& module_;
  const ir::Function& source_;
  Emitter emitter_;
  std::vector<llvm::AllocaInst*> stack_slots_;
  HeapEmitter heap_;
  ir::IdVector<ValueId, Value*> values_;
  ir::IdVector<ValueId, llvm::AllocaInst*> homes_;
  ir::IdVector<ValueId, uint32_t> slots_;  // In the shadow stack.
  ir::IdVector<BlockId, Target> blocks_;
  BasicBlock* propagate_ = nullptr;
};

}  // namespace

void LowerFunction(ModuleLowering& module, ir::FunctionId id) {
  FunctionLowering(module, id).Run(id);
}

}  // namespace ingot::codegen
