// A stack machine that counts Collatz steps. The argument is the last starting number.
"use strict";

class Assembler {
  code = [];
  labels = new Map();
  jumps = [];
  emit(opcode, operand) { this.code.push(opcode, operand); }
  assemble(source) {
    const names = "push load store add mul div mod less jump unless halt".split(" ");
    for (const line of source.split(";")) {
      const words = line.trim().split(" ");
      if (words[0] === "label") {
        this.labels.set(words[1], this.code.length);
      } else if (words[0] === "jump" || words[0] === "unless") {
        this.jumps.push([this.code.length + 1, words[1]]);
        this.emit(names.indexOf(words[0]), 0);
      } else {
        this.emit(names.indexOf(words[0]), words.length > 1 ? parseInt(words[1], 10) : 0);
      }
    }
    for (const [place, label] of this.jumps) this.code[place] = this.labels.get(label);
    return this.code;
  }
}

class Machine {
  stack = [];
  slots = [0, 0, 0];
  executed = 0;
  run(code) {
    const stack = this.stack;
    for (let pc = 0; ;) {
      const opcode = code[pc], operand = code[pc + 1];
      pc += 2;
      this.executed++;
      switch (opcode) {
        case 0: stack.push(operand); break;
        case 1: stack.push(this.slots[operand]); break;
        case 2: this.slots[operand] = stack.pop(); break;
        case 3: stack.push(stack.pop() + stack.pop()); break;
        case 4: stack.push(stack.pop() * stack.pop()); break;
        case 5: { const right = stack.pop(); stack.push(Math.trunc(stack.pop() / right)); break; }
        case 6: { const right = stack.pop(); stack.push(stack.pop() % right); break; }
        case 7: { const right = stack.pop(); stack.push(stack.pop() < right ? 1 : 0); break; }
        case 8: pc = operand; break;
        case 9: if (stack.pop() === 0) pc = operand; break;
        default: return stack.pop();
      }
    }
  }
}

function main(last) {
  const source = "push " + last + "; store 0;" +
    "label start; load 0; unless done; load 0; store 1;" +
    "label step; push 1; load 1; less; unless next; load 2; push 1; add; store 2;" +
    "load 1; push 2; mod; unless even; load 1; push 3; mul; push 1; add; store 1; jump step;" +
    "label even; load 1; push 2; div; store 1; jump step;" +
    "label next; load 0; push -1; add; store 0; jump start;" +
    "label done; load 2; halt";
  const machine = new Machine();
  const steps = machine.run(new Assembler().assemble(source));
  console.log(`steps ${steps} instructions ${machine.executed}`);
}

main(Number(process.argv[2]));
