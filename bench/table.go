//go:build linux

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// print writes a line for each program, and says whether all that could run did.
func (r row) print(figures [][]figure) (ok bool) {
	ok = true
	head := fmt.Sprintf("%s (`%s`) | %s", r.work, r.id, r.input())
	for i, own := range figures {
		times := make([]string, 3)
		var peaks, ratios []string
		for size, f := range own {
			if reason, missing := f.failure.(unavailable); missing {
				times[size] = string(reason)
				break
			} else if f.failure != nil {
				fmt.Fprintf(os.Stderr, "%s, %s: %.2000v\n", r.id, r.programs[i].name, f.failure)
				times[size], ok = "failed", false
				continue
			}
			times[size], peaks = r.show(f.time), append(peaks, strconv.Itoa(f.peakKiB*1024/1e6))
			if ours := figures[0][size]; isFloor(r.programs[i]) && ours.failure == nil {
				ratios = append(ratios, "1÷"+short(float64(ours.time)/float64(f.time)))
			} else if i > 0 && ours.failure == nil {
				ratios = append(ratios, ratio(float64(f.time)/float64(ours.time)))
			}
		}
		fmt.Printf("| %s | %s | %s | %s | %s |\n", head, r.programs[i].name, strings.Join(times, " | "), strings.Join(peaks, " / "), strings.Join(ratios, " / "))
		head = "|"
	}
	return ok
}

// isFloor reports a program that Trilock is measured against, but that isn't a peer.
func isFloor(p program) bool {
	return p.name == emptyHook.name || p.name == hookBefore.name || p.name == plainQueryCheck.name
}

func (r row) input() string {
	switch {
	case r.size == 0:
		return ""
	case r.unit == "B" && r.size >= 1000:
		return fmt.Sprint(r.size/1000, " KB")
	}
	return grouped(r.size) + " " + r.unit
}

func (r row) show(d time.Duration) string {
	switch {
	case r.rate:
		return grouped(int(time.Second/d)/100*100) + "/s"
	case d >= time.Second:
		return short(d.Seconds()) + " s"
	case d >= time.Millisecond:
		return short(d.Seconds()*1e3) + " ms"
	}
	return short(d.Seconds()*1e6) + " µs"
}

// ratio is in bold where Trilock is less than twice as fast.
func ratio(times float64) string {
	if times < 2 {
		return fmt.Sprintf("**%.2f**", times)
	}
	return short(times)
}

func short(number float64) string {
	if number >= 100 {
		return grouped(int(number + 0.5))
	}
	return fmt.Sprintf("%.3g", number)
}

func grouped(number int) string {
	if number < 1000 {
		return strconv.Itoa(number)
	}
	return fmt.Sprintf("%s,%03d", grouped(number/1000), number%1000)
}
