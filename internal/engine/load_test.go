package engine

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trilock-project/trilock/internal/policy"
)

const firstHalf, wholePolicy = "version: 1\n", "version: 1\nrole: reader\n"

// userFile returns a function that saves the user's policy by the test's clock.
func userFile(t *testing.T) (file string, save func(text string)) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "LocalAppData", "AppData"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("TRILOCK_POLICY", "")
	file, _ = policy.UserFile()
	folder := filepath.Dir(file)
	return file, func(text string) {
		now := time.Now()
		if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(file, []byte(text), 0o600), os.Chtimes(file, now, now)); err != nil {
			t.Error(err)
		}
	}
}

func TestAPolicyIsReadOnceItIsSaved(t *testing.T) {
	for _, start := range []string{"emptied", "moved aside"} {
		synctest.Test(t, func(t *testing.T) {
			file, save := userFile(t)
			if save(""); start == "moved aside" {
				if err := errors.Join(os.Rename(file, file+"~"), os.Chtimes(filepath.Dir(file), time.Now(), time.Now())); err != nil {
					t.Fatal(err)
				}
			}
			go func() {
				for _, text := range []string{firstHalf, wholePolicy} {
					time.Sleep(stillTime * 3 / 4)
					save(text)
				}
			}()
			if loaded, err := LoadPolicy("", policy.Default); err != nil || loaded.Text() != wholePolicy {
				t.Errorf("%s: got an unfinished policy, or %v", start, err)
			}
			time.Sleep(time.Minute)
			started := time.Now()
			if loaded, err := LoadPolicy(file, policy.Default); err != nil || loaded.Text() != wholePolicy || time.Since(started) > 0 {
				t.Errorf("a saved policy took %v, and gave %v", time.Since(started), err)
			}
		})
	}
}

func TestAPolicyThatKeepsChangingIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, save := userFile(t)
		save(firstHalf)
		go func() {
			for range 2 * maxReads {
				time.Sleep(stillTime - time.Millisecond)
				save(firstHalf)
			}
		}()
		if _, err := LoadPolicy(file, policy.Default); err == nil || !strings.Contains(err.Error(), "keeps changing") {
			t.Errorf("got %v", err)
		}
		time.Sleep(time.Minute)
	})
}

func TestAPolicyThatIsCutOffOrLostNeverLoosens(t *testing.T) {
	for _, process := range []string{"the same", "another"} {
		synctest.Test(t, func(t *testing.T) {
			file, save := userFile(t)
			expect := func(want string) {
				t.Helper()
				if process == "another" {
					lastGood.Delete(file)
				}
				loaded, err := LoadPolicy("", policy.Coding)
				if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
					t.Fatalf("%s process: got %v, want %q", process, err, want)
				}
				if err == nil && process == "another" {
					RememberPolicy(loaded)
				}
			}
			move := func(from, to string) {
				if err := os.Rename(filepath.Join(filepath.Dir(file), from), filepath.Join(filepath.Dir(file), to)); err != nil {
					t.Fatal(err)
				}
			}
			expect("")
			save(wholePolicy)
			expect("")
			save(firstHalf)
			expect("has lost its end")
			save(firstHalf + "# end\n")
			expect("")
			move(policy.FileName, "trilock.yml")
			expect("trilock.yml is not read")
			move("trilock.yml", "old")
			expect("is gone")
		})
	}
}

func TestABaseIsFollowedProtectedAndNeverCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, save := userFile(t)
		save("extends: base.yaml\nunlisted_tools: auto")
		base := filepath.Join(filepath.Dir(file), "base.yaml")
		saveBase := func(text string) {
			time.Sleep(time.Second)
			if err := errors.Join(os.WriteFile(base, []byte(text), 0o600), os.Chtimes(base, time.Now(), time.Now())); err != nil {
				t.Fatal(err)
			}
		}
		saveBase(firstHalf)
		guard, err := Open("", policy.Default, Options{Workspace: filepath.Dir(file), Store: InMemory})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = guard.Close() }()
		expect := func(path, rule string) {
			t.Helper()
			if got := guard.Check(t.Context(), Call{Tool: "write_file", Arguments: []byte(`{"path": "` + path + `"}`)}); got.Rule != rule {
				t.Errorf("%s: got %s, want %s", path, got.Rule, rule)
			}
		}
		expect("a.txt", policy.RuleAllowed)
		expect("base.yaml", policy.RuleGuard)
		saveBase(wholePolicy)
		expect("a.txt", policy.RuleRole)
		saveBase(firstHalf)
		expect("a.txt", policy.RuleRole)
	})
}
