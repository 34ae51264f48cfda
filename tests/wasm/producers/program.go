// A tour of Go: formatting, panics, collections, closures, goroutines and 64-bit integers.
package main

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strings"
	"sync"
)

type shape interface{ area() float64 }
type circle struct{ radius float64 }

func (c circle) area() float64 { return math.Pi * c.radius * c.radius }

func formatting(s shape) {
	fmt.Printf("%d %5d %-5x| %q %c %T %+v\n", -42, 42, 48879, "größe\t", 'z', s, s)
	fmt.Printf("%v %.3f %e %g\n", s.area(), math.Sqrt(s.area()), math.Exp(s.area()), math.Inf(1))
}

func attempt(action func()) {
	defer func() { fmt.Println("recovered:", recover()) }()
	action()
}

func panics(numbers []int, thing any) {
	var missing *circle
	attempt(func() { panic(fmt.Errorf("%d is too large", 99)) })
	attempt(func() { fmt.Println(numbers[len(numbers)]) })
	attempt(func() { fmt.Println(1 / numbers[0]) })
	attempt(func() { fmt.Println(thing.(int)) })
	attempt(func() { fmt.Println(missing.radius) })
}

func collections() {
	counts := map[string]int{}
	for _, word := range strings.Fields("one fish two fish red fish blue fish") {
		counts[word]++
	}
	fmt.Println(counts, slices.Sorted(maps.Keys(counts)))
}

func goroutines() {
	jobs, squares, total := make(chan int), make(chan int, 4), 0
	var workers sync.WaitGroup
	for range 3 {
		workers.Go(func() {
			for job := range jobs {
				squares <- job * job
			}
		})
	}
	go func() {
		for job := range 100 {
			jobs <- job
		}
		close(jobs)
		workers.Wait()
		close(squares)
	}()
	for square := range squares {
		total += square
	}
	fmt.Println("sum of squares", total)
}

func main() {
	formatting(circle{1.5})
	panics([]int{0, 1}, "text")
	collections()
	goroutines()
	hash := uint64(0xcbf29ce484222325)
	for _, char := range []byte("WebAssembly") {
		hash = (hash ^ uint64(char)) * 1099511628211
	}
	fmt.Printf("%x %d %d\n", hash, int64(hash)/1000003, bits.OnesCount64(hash))
}
