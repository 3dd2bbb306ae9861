package env

import (
	"errors"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/uapi/uapi/pravo/fleet"
	"github.com/uapi/uapi/pravo/internal/bounded"
	"github.com/uapi/uapi/pravo/policy"
)

// WorkerCommand is the one argument that Options.Worker is run with.
const WorkerCommand = "serve-worker"

// maxRefusal bounds a worker's message, which can quote its input.
const maxRefusal = 64 << 10

// Work is all that a worker process does: it evaluates members' YAML or CUE once, within the limits that it is sent.
func Work(stdin io.Reader, stdout io.Writer) error { return bounded.Serve(stdin, stdout, job.do) }

// A job is what a worker is sent. It has one of the three.
type job struct {
	Tree *treeJob
	// Measure comes with the files of a stored model.
	Measure  bool
	Policies *policyJob
}

// A treeJob comes with the files of the tree.
type treeJob struct{ Validate bool }

// A policyJob without a Document only compiles.
type policyJob struct {
	Policies []policyFile
	Document []byte
	// Quiet names the policy that is violated, and quotes nothing of the document.
	Quiet bool
}

type policyFile struct {
	Name string
	Text []byte
}

// A jobResult has either a Refusal, or for a tree what it holds.
type jobResult struct {
	Refusal string
	Objects []keyedObject
	Unused  []string
	// Memory is the bytes that a measured model holds, with every host resolved.
	Memory uint64
}

// A keyedObject that is a plain file comes without its data, which the server has.
type keyedObject struct {
	Kind   kind
	Key    string
	Object *object
}

func (j job) do(files tree) (jobResult, error) {
	switch {
	case j.Tree != nil:
		return j.Tree.do(files)
	case j.Measure:
		return measureMemory(files)
	default:
		return refused(j.Policies.do()), nil
	}
}

// refused is the empty result for nil.
func refused(err error) jobResult {
	if err == nil {
		return jobResult{}
	}
	text := err.Error()
	if len(text) > maxRefusal {
		text = strings.ToValidUTF8(text[:maxRefusal], "") + "\n(the rest is left out)"
	}
	return jobResult{Refusal: text}
}

func (j *treeJob) do(files tree) (jobResult, error) {
	x, repo, err := parse(files)
	if err == nil && j.Validate {
		err = validate(x.model, repo)
	}
	if err != nil {
		return refused(err), nil
	}
	result := jobResult{Unused: x.unused}
	for id, o := range x.model {
		if id.kind == kindFile {
			o.Data = nil
		}
		result.Objects = append(result.Objects, keyedObject{id.kind, id.key, o})
	}
	return result, nil
}

func measureMemory(files tree) (jobResult, error) {
	repo, err := fleet.Load(fleet.TreeOf(files), nil)
	if err != nil {
		return jobResult{}, err
	}
	manifests, _ := repo.Resolve(repo.Hosts...) // the run reports the faults
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	runtime.KeepAlive(repo)
	runtime.KeepAlive(manifests)
	return jobResult{Memory: stats.HeapAlloc}, nil
}

func (r jobResult) parsed(files tree) parsed {
	x := parsed{model: make(model, len(r.Objects)), unused: r.Unused}
	for _, o := range r.Objects {
		if o.Kind == kindFile {
			o.Object.Data = files[o.Object.Path]
		}
		x.model[identity{o.Kind, o.Key}] = o.Object
	}
	return x
}

func (j *policyJob) do() error {
	for _, file := range j.Policies {
		rule, err := policy.Compile(file.Name, file.Text)
		if err != nil {
			return err
		}
		if j.Document == nil {
			continue
		}
		err = rule.Judge(j.Document)
		if err != nil && j.Quiet {
			return errors.New("the plan violates the policy " + rule.String())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// policyFiles sorts them by name.
func policyFiles[Text string | []byte](texts map[string]Text) []policyFile {
	var files []policyFile
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		files = append(files, policyFile{name, []byte(texts[name])})
	}
	return files
}
