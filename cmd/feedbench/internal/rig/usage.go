package rig

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Tick is the unit of times in /proc, on every architecture that Go supports.
const Tick = 10 * time.Millisecond

// family returns the ids of the process and its descendants, and the processor time that they have used.
func (p *Process) family() (pids []int, cpu time.Duration) {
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
			used[pid] += time.Duration(ticks) * Tick
		}
	}
	pids = []int{p.cmd.Process.Pid}
	for i := 0; i < len(pids); i++ {
		cpu += used[pids[i]]
		pids = append(pids, children[pids[i]]...)
	}
	return pids, cpu
}

// CPU returns the processor time that the process and its descendants have used.
func (p *Process) CPU() time.Duration {
	_, cpu := p.family()
	return cpu
}

// Written returns the bytes that they have given the kernel to write to disk. It counts
// whole pages, mapped ones too, but no temporary file that was gone before it was written out.
func (p *Process) Written() (total int64) {
	pids, _ := p.family()
	for _, pid := range pids {
		total += procNumber(pid, "io", "write_bytes:") - procNumber(pid, "io", "cancelled_write_bytes:")
	}
	return total
}

// procNumber returns the number after a label in one of a process's files, or zero.
func procNumber(pid int, file, label string) (number int64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := strings.Cut(string(text), "\n"+label)
	_, _ = fmt.Sscan(rest, &number) // the process may have ended
	return number
}

// Memory returns the process's anonymous resident memory: what the kernel cannot drop under pressure.
func (p *Process) Memory() int64 { return procNumber(p.cmd.Process.Pid, "status", "RssAnon:") << 10 }

func diskUse(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, file fs.FileInfo, err error) error {
		if err == nil { // compaction removes files as we go
			total += allocated(file)
		}
		return nil
	})
	return total
}

// badgerLogs adds up the used part of Badger's logs, which are sparse files that end in zeros.
func badgerLogs(dir string) (total int64, _ error) {
	names, _ := filepath.Glob(filepath.Join(dir, "*.mem"))
	values, _ := filepath.Glob(filepath.Join(dir, "*.vlog"))
	for _, name := range append(names, values...) {
		file, err := os.Open(name)
		if err != nil {
			return 0, err
		}
		content, err := io.ReadAll(io.LimitReader(file, diskUse(name)))
		file.Close()
		if err != nil {
			return 0, err
		}
		total += int64(len(bytes.TrimRight(content, "\x00")))
	}
	return total, nil
}

// WatchMemory samples Memory until the returned function is called, which gives the peak.
func (p *Process) WatchMemory() (peak func() int64) {
	stop := make(chan struct{})
	result := make(chan int64)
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
