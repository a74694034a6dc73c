package search

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// Building stops at these limits, because the number of states can be exponential.
const (
	maxStates  = 255
	maxThreads = 20_000
)

// maybe is the state in which the automaton stops, and leaves the line to package regexp.
const maybe = 0

// automaton rules lines out at one table look-up for each byte. It stays small by giving up on
// whatever is hard: a byte that is not ASCII, or a state beyond its limits. It takes every word
// boundary for granted.
type automaton struct {
	next  [maxStates + 1][256]uint8
	ends  [maxStates + 1]bool // a line that ends in this state may match
	start uint8
}

func newAutomaton(prog *syntax.Prog) *automaton {
	a := &automaton{}
	states := [][]uint32{maybe: nil} // the instructions at which each state's threads wait
	ids := map[string]uint8{}
	total := 0
	state := func(from []uint32, atStart bool) uint8 {
		threads, matched := closure(prog, from, atStart)
		if matched {
			return maybe
		}
		key, _ := binary.Append(nil, binary.LittleEndian, threads) // integers always encode
		if _, known := ids[string(key)]; !known && len(states) <= maxStates && total < maxThreads {
			ids[string(key)] = uint8(len(states))
			states, total = append(states, threads), total+len(threads)
		}
		return ids[string(key)]
	}

	restart := []uint32{uint32(prog.Start)} // a match may begin anywhere
	a.start = state(restart, true)
	for id := 1; id < len(states); id++ {
		var previous []uint32
		for c := range rune(utf8.RuneSelf) {
			moved := slices.Clone(restart)
			for _, pc := range states[id] {
				if inst := &prog.Inst[pc]; inst.Op == syntax.InstEmptyWidth {
					a.ends[id] = true
				} else if inst.MatchRune(c) {
					moved = append(moved, inst.Out)
				}
			}
			if slices.Equal(moved, previous) {
				a.next[id][c] = a.next[id][c-1]
			} else {
				a.next[id][c], previous = state(moved, false), moved
			}
		}
	}
	return a
}

// closure follows threads until each waits for a character or for the end of the line.
func closure(prog *syntax.Prog, from []uint32, atStart bool) (waiting []uint32, matched bool) {
	visited := make([]bool, len(prog.Inst))
	for stack := slices.Clone(from); len(stack) > 0; {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; visited[pc] {
			continue
		}
		visited[pc] = true
		switch inst := &prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if op := syntax.EmptyOp(inst.Arg); op&(syntax.EmptyEndLine|syntax.EmptyEndText) != 0 {
				waiting = append(waiting, pc)
			} else if atStart || op&(syntax.EmptyBeginLine|syntax.EmptyBeginText) == 0 {
				stack = append(stack, inst.Out)
			}
		default:
			waiting = append(waiting, pc)
		}
	}
	slices.Sort(waiting)
	return waiting, false
}

func (a *automaton) mayMatch(line []byte) bool {
	state := a.start
	for _, c := range line {
		if state = a.next[state][c]; state == maybe {
			break
		}
	}
	return state == maybe || a.ends[state]
}
