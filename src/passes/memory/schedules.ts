// Heuristic orders of a computation. They steer by a rough count of bytes; the caller measures which is best.
import { at, deviceBytes, operandsOf, sameList, type Computation, type Instruction } from "../../toolkit/index.js";

const MUCH = 2;

/** Distinct valid orders, `present` first. All keep its side effects and collectives in their order. */
export function candidateOrders(graph: Computation, present: readonly Instruction[]): (readonly Instruction[])[] {
  const tasks = makeTasks(graph, present);
  const bases = [tasks, hungriestFirst(tasks)];
  const eager = [shrinksMuch, freesRoom].flatMap((isUrgent) => bases.map((base) => hastened(base, isUrgent)));
  const orders = [...bases, ...eager].map((order) => order.map(({ instr }) => instr));
  return orders.filter((order, i) => !orders.slice(0, i).some((earlier) => sameList(earlier, order)));
}

interface Task {
  readonly instr: Instruction;
  /** Its place in the present order, which indexes tables. */
  readonly place: number;
  readonly operands: readonly Task[];
  readonly users: Task[];
  /** Its operands, and whatever else must run before it. */
  readonly inputs: readonly Task[];
  readonly dependents: Task[];
  /** The bytes that its value keeps alive. */
  readonly held: number;
  /** The part of those that running it allocates. */
  readonly allocated: number;
}

function makeTasks(graph: Computation, order: readonly Instruction[]): Task[] {
  const byId = Array.from<Task>({ length: graph.idLimit });
  const tasksOf = (instrs: readonly Instruction[]): Task[] => [...new Set(instrs)].map(({ id }) => at(byId, id));
  let lastEffect: Task | undefined;
  return order.map((instr, place) => {
    const operands = tasksOf(operandsOf(instr));
    const isOrdered = instr.hasSideEffect || instr.hasTrait("collective");
    const inputs = [
      ...operands,
      ...tasksOf(instr.controlPredecessors),
      ...(isOrdered && lastEffect ? [lastEffect] : []),
    ];
    const viewed = instr.hasTrait("view") ? operands.reduce((total, { held }) => total + held, 0) : Infinity;
    const held = instr.hasTrait("resident") ? 0 : Math.min(deviceBytes(instr.shape), viewed);
    const allocated = instr.hasTrait("view") ? 0 : held;
    const task: Task = { instr, place, operands, users: [], inputs, dependents: [], held, allocated };
    for (const operand of operands) operand.users.push(task);
    for (const input of inputs) input.dependents.push(task);
    if (isOrdered) lastEffect = task;
    byId[instr.id] = task;
    return task;
  });
}

/** Depth first, and of two inputs first the one that needs more scratch space beyond what it leaves behind. */
function hungriestFirst(tasks: readonly Task[]): Task[] {
  const needs = new Float64Array(tasks.length);
  const scratch = (task: Task): number => at(needs, task.place) - task.held;
  const byScratch = (some: readonly Task[]): Task[] => some.toSorted((a, b) => scratch(b) - scratch(a));
  const inputsOf = tasks.map((task) => {
    const inputs = byScratch(task.inputs);
    let need = 0;
    let held = 0;
    for (const input of inputs) {
      need = Math.max(need, held + at(needs, input.place));
      held += input.held;
    }
    needs[task.place] = Math.max(need, held + task.allocated);
    return inputs;
  });

  const order: Task[] = [];
  const visits = new Uint8Array(tasks.length);
  const stack = byScratch(tasks.filter((task) => task.dependents.length === 0)).reverse();
  for (let top = stack.pop(); top; top = stack.pop()) {
    const earlierVisits = at(visits, top.place);
    if (earlierVisits === 1) order.push(top);
    visits[top.place] = Math.min(earlierVisits + 1, 2);
    if (earlierVisits > 0) continue;
    stack.push(top);
    for (const input of at(inputsOf, top.place).toReversed()) if (visits[input.place] === 0) stack.push(input);
  }
  return order;
}

/** `freed` is what the operands hold whose last user it is. */
type Urgency = (task: Task, freed: number) => boolean;

const freesRoom: Urgency = ({ instr, held, allocated }, freed) =>
  instr.hasTrait("view") ? held > 0 : freed > 0 && freed >= allocated;

/** Of several small results of one large array, as a layer's gradients are, only the last to run frees it. */
const shrinksMuch: Urgency = (task, freed) =>
  freesRoom(task, freed) || task.operands.some(({ held }) => held > 0 && held >= MUCH * task.allocated);

/** Follows `base`, but runs at once whatever is ready and urgent. */
function hastened(base: readonly Task[], isUrgent: Urgency): Task[] {
  const waitingFor = new Int32Array(base.length);
  const usersLeft = new Int32Array(base.length);
  const frees = new Float64Array(base.length);
  const isDone = new Uint8Array(base.length);
  const countUsers = (value: Task, count: number): Task | undefined => {
    usersLeft[value.place] = count;
    const last = count === 1 && !value.instr.isRoot ? value.users.find((user) => !isDone[user.place]) : undefined;
    if (last) frees[last.place] = at(frees, last.place) + value.held;
    return last;
  };
  for (const task of base) {
    waitingFor[task.place] = task.inputs.length;
    countUsers(task, task.users.length);
  }

  const order: Task[] = [];
  const stack: Task[] = [];
  const consider = (task: Task | undefined): void => {
    if (task && waitingFor[task.place] === 0 && isUrgent(task, at(frees, task.place))) stack.push(task);
  };
  // Nothing should wait for a constant.
  const atHand = base.filter(({ instr, inputs }) => instr.hasTrait("resident") && inputs.length === 0);
  for (const next of [...atHand, ...base]) {
    for (let task: Task | undefined = next; task; task = stack.pop()) {
      if (isDone[task.place]) continue;
      isDone[task.place] = 1;
      order.push(task);
      for (const dependent of task.dependents) {
        waitingFor[dependent.place] = at(waitingFor, dependent.place) - 1;
        consider(dependent);
      }
      for (const operand of task.operands) consider(countUsers(operand, at(usersLeft, operand.place) - 1));
    }
  }
  return order;
}
