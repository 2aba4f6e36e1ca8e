package rig

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// tick is the unit of times in /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

// CPU returns the processor time that the process and its descendants have used.
func (p *Process) CPU() time.Duration {
	used, children := map[int]time.Duration{}, map[int][]int{}
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, err := os.ReadFile(file)
		if err != nil {
			continue // it has just ended
		}
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		parent, _ := strconv.Atoi(fields[1])
		children[parent] = append(children[parent], pid)
		for _, field := range fields[11:15] { // user and system time, its own and that of ended children
			ticks, _ := strconv.Atoi(field)
			used[pid] += time.Duration(ticks) * tick
		}
	}
	var total time.Duration
	for family := []int{p.cmd.Process.Pid}; len(family) > 0; family = append(family[1:], children[family[0]]...) {
		total += used[family[0]]
	}
	return total
}

// Memory returns the process's anonymous resident memory: what the kernel cannot drop under pressure.
func (p *Process) Memory() int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	number, _, _ := strings.Cut(rest, "kB")
	kibibytes, _ := strconv.ParseInt(strings.TrimSpace(number), 10, 64)
	return kibibytes << 10
}

func diskUse(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, file fs.FileInfo, err error) error {
		if err == nil { // compaction removes files as we go
			total += allocated(file)
		}
		return nil
	})
	return total
}

// WatchMemory samples Memory until the returned function is called, which gives the peak.
func (p *Process) WatchMemory() (peak func() int64) {
	stop, result := make(chan struct{}), make(chan int64)
	go func() {
		ticker := time.NewTicker(20 * time.Millisecond)
		defer ticker.Stop()
		for most := p.Memory(); ; {
			select {
			case <-ticker.C:
				most = max(most, p.Memory())
			case <-stop:
				result <- max(most, p.Memory())
				return
			}
		}
	}()
	return sync.OnceValue(func() int64 {
		close(stop)
		return <-result
	})
}
