package weirconfig

import "github.com/weir/weir/config/internal/doctor"

// A Report is what "weir doctor" says of a file.
type Report struct {
	// Text and JSON give the limiters and routes as understood, and the findings,
	// or else the errors. docs/configuration.md lists the fields of JSON.
	Text, JSON string
	// Findings and Errors are counts. A file with errors cannot be used.
	Findings, Errors int
}

// Examine checks the file at path as if a program supplied all that it needs. With
// production it adds the checks for production, whatever the environment and the file say.
func Examine(path string, production bool) Report {
	return report(doctor.Examine(path, doctor.Use{Production: production}))
}

// ExamineStandalone is [Examine] for [Code.Standalone]: it checks the file as weir serve
// does, which is in production unless the file says otherwise.
func ExamineStandalone(path string, production bool) Report {
	return report(doctor.Examine(path, doctor.Use{Production: production, Standalone: true}))
}

func report(r *doctor.Report) Report {
	return Report{Text: r.Text(), JSON: r.JSON(), Findings: len(r.Findings), Errors: len(r.Errors)}
}
