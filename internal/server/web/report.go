package web

import (
	"net/http"

	"github.com/alertgate/alertgate/internal/server/report"
)

func (s *server) report(w http.ResponseWriter, r *http.Request) {
	values := r.URL.Query()
	query, err := report.ParseQuery(values, s.Engine.Now())
	if err != nil {
		replyError(w, http.StatusBadRequest, err.Error())
		return
	}
	format := values.Get("format")
	if format != "" && format != "json" && format != "csv" {
		replyError(w, http.StatusBadRequest, "format: want json or csv")
		return
	}
	switch answer, err := s.Engine.Reports.Report(r.Context(), query); {
	case err != nil:
		replyUnavailable(w, err)
	case format == "csv":
		w.Header().Set("Content-Disposition", `attachment; filename="alertgate-report.csv"`)
		begin(w, http.StatusOK, "text/csv; charset=utf-8")
		_ = answer.WriteCSV(w)
	default:
		replyJSON(w, http.StatusOK, struct {
			*report.Report
			warned
		}{answer, warnOfUnknown(values, nil, "since", "until", "by", "tz", "filter", "format")})
	}
}
