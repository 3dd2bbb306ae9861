package api

import (
	"github.com/uapi/uapi/internal/window/touched"
	"github.com/uapi/uapi/openwrt"
	"github.com/uapi/uapi/openwrt/crontab"
	"github.com/uapi/uapi/resources"
	"github.com/uapi/uapi/uapi/internal/problem"
	"github.com/uapi/uapi/uapi/internal/writes"
)

const cronService openwrt.Service = "cron"

func (s *Server) cronRoutes() []*route {
	const scope = touched.CronJobs
	return []*route{
		{pattern: "/system/cron_jobs", scope: scope, methods: methods{
			"GET":  jsonOp("List root's cron jobs", func(*request) ([]cronJob, error) { return s.cronJobs() }),
			"POST": jsonOp("Add a cron job", s.addCronJob).withForm(resources.CronForm).withParams("Idempotency-Key"),
		}},
		{pattern: "/system/cron_jobs/:id", scope: scope, methods: methods{
			"GET":    jsonOp("Describe a cron job", s.getCronJob),
			"DELETE": jsonOp("Remove a cron job", s.removeCronJob),
		}},
	}
}

type cronJob struct {
	ID       string `json:"id"`
	Managed  bool   `json:"managed"`
	Schedule string `json:"schedule"`
	Command  string `json:"command"`
	Runtime  struct {
		CrondRunning  bool `json:"crond_running"`
		RunsAsWritten bool `json:"runs_as_written"`
	} `json:"runtime"`
}

func (s *Server) cronJobs() ([]cronJob, error) {
	text, err := s.root.ReadText(touched.CronFile)
	jobs := crontab.Parse(text)
	running := len(jobs) > 0 && s.root.Running(cronService)
	views := make([]cronJob, len(jobs))
	for i, job := range jobs {
		views[i] = cronJob{ID: job.ID(), Managed: true, Schedule: job.Schedule, Command: job.Command}
		views[i].Runtime.CrondRunning = running
		views[i].Runtime.RunsAsWritten = job.AsWritten
	}
	return views, err
}

func (s *Server) findCronJob(id string) (cronJob, error) {
	all, err := s.cronJobs()
	return pick(all, err, func(job cronJob) bool { return job.ID == id })
}

func (s *Server) getCronJob(req *request) (cronJob, error) {
	return s.findCronJob(req.params.ByName("id"))
}

func (s *Server) addCronJob(req *request) (added cronJob, err error) {
	job := crontab.Job{Schedule: req.form.Get("schedule"), Command: req.form.Get("command")}
	err = s.exclusively(req, func(x *writes.Exclusive) error {
		if _, err := s.findCronJob(job.ID()); err == nil {
			return problem.Conflict.New("job %s is there already", job.ID())
		}
		if err := s.editCron(x, func(text string) string { return crontab.Add(text, job) }); err != nil {
			return err
		}
		s.log.Printf(openwrt.Notice, "uapi-cron-job-add %s id=%s token=%s", req.id, job.ID(), req.token.Name)
		added, err = s.findCronJob(job.ID())
		return err
	})
	return added, err
}

func (s *Server) removeCronJob(req *request) (removed cronJob, err error) {
	err = s.exclusively(req, func(x *writes.Exclusive) error {
		if removed, err = s.getCronJob(req); err != nil {
			return err
		}
		return s.editCron(x, func(text string) string { return crontab.Remove(text, removed.ID) })
	})
	return removed, err
}

func (s *Server) editCron(x *writes.Exclusive, edit func(string) string) error {
	w := s.editText(touched.CronJobs, touched.CronFile, edit)
	w.Readers = []openwrt.Service{cronService}
	return x.WriteFiles(w)
}
