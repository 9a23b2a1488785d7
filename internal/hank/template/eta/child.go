package eta

import (
	"encoding/gob"
	"errors"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/dop251/goja"

	"github.com/hankloom/hankloom/internal/sys/excerpt"
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == childName && os.Getenv(childVariable) != "" {
		syscall.Exit(serve())
	}
}

func serve() int {
	var j job
	if err := gob.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return 1
	}
	debug.SetMemoryLimit(memoryLimit * 3 / 4) // so that garbage alone never passes the limit
	result := j.run()
	if err := gob.NewEncoder(os.Stdout).Encode(result); err != nil {
		return 1
	}
	return 0
}

// setUp makes "it". Parsing in JavaScript keeps the order of keys.
const setUp = `var console = {log() {}, info() {}, warn() {}, error() {}, debug() {}};
(function (text, dates) {
	const it = JSON.parse(text);
	for (const path of dates) {
		const keys = path.split("."), last = keys.pop(), owner = keys.reduce((o, key) => o[key], it);
		owner[last] = new Date(owner[last]);
	}
	return it;
})`

func (j job) run() (result outcome) {
	vm := goja.New()
	vm.SetMaxCallStackSize(2000)
	vm.SetParserOptions(noSourceMaps) // for eval and Function
	it, err := call(vm, goja.MustCompile("", setUp, false), vm.ToValue(string(j.Data.JSON)), vm.ToValue(j.Data.Dates))
	if err != nil {
		return outcome{Fault: &Error{Message: "cannot read the template's data: " + err.Error()}}
	}
	go guard(processorTime())
	for _, t := range j.Templates {
		text, fault := t.run(vm, it)
		if fault != nil {
			result.Fault = fault
			break
		}
		result.Texts = append(result.Texts, text)
	}
	return result
}

func (t Template) run(vm *goja.Runtime, it goja.Value) (string, *Error) {
	program, fault := t.program()
	if fault != nil {
		return "", fault
	}
	value, err := call(vm, program, it, vm.ToValue(t.Texts))
	_, ok := errors.AsType[*goja.StackOverflowError](err)
	if ok {
		return "", &Error{Message: "the template's calls nest too deeply; look for an endless recursion"}
	}
	if thrown, ok := errors.AsType[*goja.Exception](err); ok {
		fault := &Error{Message: excerpt.Line(thrown.Value().String(), 500)}
		for _, frame := range thrown.Stack() {
			if frame.SrcName() == scriptName && fault.Line == 0 {
				fault.Line = t.lineOf(frame.Position().Line)
			}
		}
		return "", fault
	}
	if err != nil {
		return "", &Error{Message: err.Error()}
	}
	text := value.String()
	if len(text) > outputLimit {
		return "", &Error{Message: "the template printed more than 8 MiB; print less of each event"}
	}
	return text, nil
}

// call calls the function that a program evaluates to.
func call(vm *goja.Runtime, program *goja.Program, args ...goja.Value) (goja.Value, error) {
	value, err := vm.RunProgram(program)
	if err != nil {
		return nil, err
	}
	function, ok := goja.AssertFunction(value)
	if !ok {
		return nil, errors.New("the template closes a bracket that it never opened; remove it")
	}
	return function(goja.Undefined(), args...)
}

// guard ends the process at a limit, and so also when its parent has died.
func guard(start time.Duration) {
	memory := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		metrics.Read(memory)
		if memory[0].Value.Uint64()+memory[1].Value.Uint64() > memoryLimit {
			syscall.Exit(exitMemory)
		} else if processorTime()-start > timeLimit {
			syscall.Exit(exitTime)
		}
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
