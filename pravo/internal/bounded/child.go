package bounded

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
)

// Serve answers one Call. It must be all that its process does: it limits the process, and exits at a limit.
func Serve[In, Out any](r io.Reader, w io.Writer, work func(In, Files) (Out, error)) error {
	decoder := gob.NewDecoder(r)
	var limits Limits
	if err := decoder.Decode(&limits); err != nil {
		return err
	}
	// Garbage is collected rarely while there is room, and before it can count against the limit.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(int64(limits.Memory / 8 * 7))
	debug.SetMaxStack(int(limits.Memory / 4))
	if err := confine(limits.Memory); err != nil {
		return err
	}
	go watch(limits)

	var in In
	if err := decoder.Decode(&in); err != nil {
		return err
	}
	files, err := receiveFiles(decoder)
	if err != nil {
		return err
	}
	out, err := work(in, files)
	if err != nil {
		return err
	}
	return gob.NewEncoder(w).Encode(out)
}

func receiveFiles(decoder *gob.Decoder) (Files, error) {
	files := Files{}
	for {
		var f file
		err := decoder.Decode(&f)
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		files[f.Name] = f.Data
	}
}

// watch ends the process at a limit, even if its parent has been killed.
func watch(limits Limits) {
	for range time.Tick(10 * time.Millisecond) {
		if memoryInUse() > limits.Memory {
			os.Exit(exitMemory)
		}
		if processorTime() > limits.CPU {
			os.Exit(exitTime)
		}
	}
}

func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail for the process itself
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
