package run

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
)

// Signals catches the signals that would end beneath, so that it can clean up. Call it before a
// job is prepared, and stop once the job is closed.
func Signals() (caught <-chan os.Signal, stop func()) { return catch(forwarded) }

// Interrupts is [Signals] for a server, which has no one program to pass the others on to.
// A write to a closed standard output then fails, in place of ending beneath.
func Interrupts() (caught <-chan os.Signal, stop func()) {
	_, stopPipe := catch(brokenPipe)
	caught, stopRest := catch(interrupts)
	return caught, func() { stopRest(); stopPipe() }
}

func catch(wanted []os.Signal) (caught <-chan os.Signal, stop func()) {
	signals := make(chan os.Signal, len(wanted))
	for _, s := range wanted {
		if !signal.Ignored(s) { // as under nohup, which the program then inherits
			signal.Notify(signals, s)
		}
	}
	return signals, func() { signal.Stop(signals) }
}

// Attend runs the job on this process's standard streams, and passes the signals on. It returns
// the exit code, which after a signal is 128 and its number.
func (j *Job) Attend(signals <-chan os.Signal) (code int, err error) {
	j.Cmd.Stdin, j.Cmd.Stdout, j.Cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if len(signals) > 0 {
		return 0, errors.New("interrupted before the program had started")
	}
	j.Cmd.SysProcAttr = attended()
	return j.await(func(done <-chan struct{}) {
		for {
			select {
			case <-done:
				return
			case s := <-signals:
				if !fromTerminal(s) {
					_ = j.Cmd.Process.Signal(s) // it may have just ended
				}
			}
		}
	})
}

// await starts the job and waits for it, while meanwhile runs beside.
func (j *Job) await(meanwhile func(done <-chan struct{})) (int, error) {
	// The kernel kills the program when the thread that started it ends, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := j.Start(); err != nil {
		return 0, err
	}
	done := make(chan struct{})
	defer close(done)
	go meanwhile(done)
	err := j.Cmd.Wait()
	if j.Cmd.ProcessState == nil || err != nil && !errors.As(err, new(*exec.ExitError)) && !errors.Is(err, exec.ErrWaitDelay) {
		return 0, err
	}
	return exitCode(j.Cmd.ProcessState), nil
}
