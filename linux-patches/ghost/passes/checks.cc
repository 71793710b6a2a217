// SPDX-License-Identifier: BSD-3-Clause
// Software fault isolation. The sequences are assembly, so that code generation can neither turn
// a mask into a branch nor compute a checked address anew.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>

#include "accesses.hh"
#include "ghost.hh"

namespace ghost {
namespace {

using llvm::Value;

constexpr unsigned SlotShift = 39;
/** Less than the unmapped margin at each end of the ghost slot. */
constexpr std::uint64_t ShortCopyBytes = 1 << 20;
constexpr std::uint32_t Likely = 1 << 20;

/** In the ghost slot, it sets the bit that moves the address into the unmapped slot above. */
std::string maskSequence(const llvm::GlobalVariable &bound) {
    const std::uint64_t end = llvm::cast<llvm::ConstantInt>(bound.getInitializer())->getZExtValue();
    const std::string slot = std::to_string((end >> SlotShift) - 1);
    const std::string shift = std::to_string(SlotShift);
    return "movq $1, $0; shrq $$" + shift + ", $0; cmpl $$" + slot + ", ${0:k}; sete ${0:b}; " +
           "movzbl ${0:b}, ${0:k}; shlq $$" + shift + ", $0; orq $1, $0";
}

/** Below the bound, it sets every bit. */
constexpr const char *EmpxSequence =
    "cmpq $2, $1; setl ${0:b}; movzbl ${0:b}, ${0:k}; negq $0; orq $1, $0";

/** Adds the checks to one function. */
class Checker {
  public:
    Checker(llvm::Function &function, Method method, llvm::GlobalVariable &bound)
        : function(function), method(method), bound(bound), builder(function.getContext()) {}

    void run() {
        gatherFrame();
        std::vector<llvm::Instruction *> original;
        for (llvm::Instruction &instruction : llvm::instructions(function)) {
            original.push_back(&instruction);
        }
        for (llvm::Instruction *instruction : original) {
            protect(*instruction);
        }
    }

  private:
    /** A slot that a branch came to precede would make the frame's size a variable. */
    void gatherFrame() {
        llvm::BasicBlock &entry = function.getEntryBlock();
        llvm::Instruction *first = &*entry.getFirstNonPHIOrDbgOrAlloca();
        for (llvm::Instruction &each : llvm::make_early_inc_range(entry)) {
            const auto *slot = llvm::dyn_cast<llvm::AllocaInst>(&each);
            if (slot != nullptr && slot->isStaticAlloca() && first->comesBefore(slot)) {
                each.moveBefore(first);
            }
        }
    }

    [[nodiscard]] bool isFixed(const Value &pointer) const {
        return llvm::isa<llvm::Constant>(pointer) ||
               pointer.getType()->getPointerAddressSpace() != 0 ||
               isInFrame(pointer, function.getParent()->getDataLayout());
    }

    void protect(llvm::Instruction &instruction) {
        llvm::SmallDenseMap<Value *, Value *> done; // assembly names one operand twice
        for (const Access &access : accessesOf(instruction)) {
            builder.SetInsertPoint(&instruction);
            if (Value *pointer = access.pointer->get(); !isFixed(*pointer)) {
                Value *&safe = done[pointer];
                if (safe == nullptr || access.length != nullptr) {
                    safe = checked(pointer, access.reads);
                }
                access.pointer->set(safe);
            }
            if (access.length != nullptr) {
                checkEnd(access);
            }
        }
    }

    /** A copy may start from its end. */
    void checkEnd(const Access &access) {
        Value *length = access.length->get();
        const auto *known = llvm::dyn_cast<llvm::ConstantInt>(length);
        if (known != nullptr && known->getZExtValue() <= ShortCopyBytes) {
            return;
        }
        Value *start = access.pointer->get();
        Value *bytes = builder.CreateZExtOrTrunc(length, builder.getInt64Ty());
        Value *end = checked(builder.CreateGEP(builder.getInt8Ty(), start, bytes), access.reads);
        bytes = builder.CreateSub(builder.CreatePtrToInt(end, bytes->getType()),
                                  builder.CreatePtrToInt(start, bytes->getType()));
        access.length->set(builder.CreateZExtOrTrunc(bytes, length->getType()));
    }

    /** The pointer that the access must use. */
    Value *checked(Value *pointer, bool reads) {
        if (method == Method::Mask) {
            return assembly(maskSequence(bound), "=&r,r,~{flags}", {pointer});
        }
        if (method == Method::Empx) {
            llvm::CallInst *masked = assembly(EmpxSequence, "=&r,r,*m,~{flags}", {pointer, &bound});
            masked->addParamAttr(1, llvm::Attribute::get(function.getContext(),
                                                         llvm::Attribute::ElementType,
                                                         bound.getValueType()));
            return masked;
        }
        pointer = assembly("", "=r,0", {pointer});
        trapIfBelowBound(pointer);
        if (method == Method::Lfence && reads) {
            return assembly("lfence", "=r,0", {pointer}, /*staysInPlace=*/true);
        }
        return pointer;
    }

    llvm::CallInst *assembly(llvm::StringRef text, llvm::StringRef constraints,
                             llvm::ArrayRef<Value *> operands, bool staysInPlace = false) {
        const std::vector<llvm::Type *> types(operands.size(), builder.getPtrTy());
        auto *type = llvm::FunctionType::get(builder.getPtrTy(), types, false);
        return builder.CreateCall(llvm::InlineAsm::get(type, text, constraints, staysInPlace),
                                  operands);
    }

    void trapIfBelowBound(Value *pointer) {
        // Volatile, or each function would hold the constant in a general register.
        Value *limit = builder.CreateLoad(bound.getValueType(), &bound, /*isVolatile=*/true);
        Value *allowed =
            builder.CreateICmpSGE(builder.CreatePtrToInt(pointer, limit->getType()), limit);
        llvm::Instruction *access = &*builder.GetInsertPoint();
        llvm::BasicBlock *before = access->getParent();
        llvm::BasicBlock *after = before->splitBasicBlock(access);
        before->getTerminator()->eraseFromParent();
        builder.SetInsertPoint(before);
        builder.CreateCondBr(allowed, after, trap(),
                             llvm::MDBuilder(function.getContext()).createBranchWeights(Likely, 1));
        builder.SetInsertPoint(access);
    }

    llvm::BasicBlock *trap() {
        if (trapBlock == nullptr) {
            trapBlock = llvm::BasicBlock::Create(function.getContext(), "ghost.trap", &function);
            llvm::IRBuilder<> trapping(trapBlock);
            trapping.CreateIntrinsic(llvm::Intrinsic::trap, {}, {});
            trapping.CreateUnreachable();
        }
        return trapBlock;
    }

    llvm::Function &function;
    const Method method;
    llvm::GlobalVariable &bound;
    llvm::IRBuilder<> builder;
    llvm::BasicBlock *trapBlock = nullptr;
};

} // namespace

void checkAccesses(llvm::Module &module, Method method) {
    llvm::GlobalVariable &bound = variableNamed(module, "ghost_bound");
    for (llvm::Function &function : module) {
        if (!function.isDeclaration() && outlivesBoot(function)) {
            Checker(function, method, bound).run();
        }
    }
}

} // namespace ghost
