// Times the parts of XLA that jaxlib does not offer, on HLO text from stdin, and prints JSON. See build-xla-tools.sh.
#include <chrono>
#include <iostream>
#include <iterator>
#include <random>

#include "xla/hlo/evaluator/hlo_evaluator.h"
#include "xla/hlo/parser/hlo_parser.h"
#include "xla/hlo/transforms/simplifiers/algebraic_simplifier.h"
#include "xla/hlo/transforms/simplifiers/hlo_constant_folding.h"
#include "xla/hlo/transforms/simplifiers/hlo_dce.h"
#include "xla/hlo/transforms/simplifiers/reshape_mover.h"
#include "xla/hlo/transforms/simplifiers/sort_simplifier.h"
#include "xla/hlo/transforms/simplifiers/tuple_simplifier.h"
#include "xla/hlo/transforms/simplifiers/zero_sized_hlo_elimination.h"
#include "xla/service/call_inliner.h"
#include "xla/service/conditional_simplifier.h"
#include "xla/service/hlo_cse.h"
#include "xla/service/hlo_verifier.h"
#include "xla/service/while_loop_simplifier.h"

using namespace xla;

constexpr int kMostRounds = 25;

template <typename Action>
double SecondsFor(Action action) {
  auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

bool SimplifyOnce(HloModule* module) {
  bool changed = false;
  auto run = [&](HloPassInterface&& pass) {
    changed |= pass.Run(module).value();
    module->Cleanup();
  };
  run(CallInliner());
  run(ZeroSizedHloElimination());
  run(AlgebraicSimplifier(AlgebraicSimplifierOptions()));
  run(SortSimplifier());
  run(TupleSimplifier());
  run(WhileLoopSimplifier());
  run(ConditionalSimplifier());
  run(ReshapeMover());
  run(HloConstantFolding());
  run(HloCSE(/*is_layout_sensitive=*/false));
  run(HloDCE());
  return changed;
}

void VerifyAndSimplify(HloModule* module) {
  HloVerifier(/*layout_sensitive=*/false, /*allow_mixed_precision=*/true).Run(module).value();
  for (int round = 0; round < kMostRounds && SimplifyOnce(module); round++) continue;
}

// Floats in [-1, 1], as hlo-opt draws them.
std::vector<Literal> ArgumentsFor(const HloModule& module) {
  std::mt19937 source;
  std::uniform_real_distribution<float> draw(-1, 1);
  std::vector<Literal> args;
  for (const HloInstruction* parameter : module.entry_computation()->parameter_instructions()) {
    Literal floats(ShapeUtil::ChangeElementType(parameter->shape(), F32));
    for (float& element : floats.data<float>()) element = draw(source);
    args.push_back(floats.Convert(parameter->shape().element_type()).value());
  }
  return args;
}

int main(int count, char** words) {
  std::string job = count == 2 ? words[1] : "";
  if (job != "simplify" && job != "evaluate") {
    std::cerr << "usage: xla-tools simplify|evaluate < FILE.hlo\n";
    return 2;
  }
  auto module = ParseAndReturnUnverifiedModule(std::string(std::istreambuf_iterator<char>(std::cin), {})).value();
  double seconds;
  if (job == "simplify") {
    seconds = SecondsFor([&] { VerifyAndSimplify(module.get()); });
  } else {
    std::vector<Literal> args = ArgumentsFor(*module);
    HloEvaluator evaluator;
    evaluator.set_use_fast_path(true);
    seconds = SecondsFor([&] { evaluator.Evaluate<void>(*module, absl::Span<const Literal>(args)).value(); });
  }
  std::cout << "{\"seconds\": " << seconds << ", \"instructions\": " << module->instruction_count() << "}\n";
}
