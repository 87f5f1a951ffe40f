{{/*
alertgate.yml. Keys are appended to the text, because Helm would change what it
parsed and wrote again: an unquoted "no" to false, and a key of digits to a rounded number.
*/}}
{{- define "alertgate.config" -}}
{{- $text := .Values.config | default (.Files.Get "files/alertgate.yml") }}
{{- if kindIs "map" $text }}
{{- $text = toYaml $text }}
{{- end }}
{{- $text = print ($text | trimPrefix "\ufeff" | replace "\r\n" "\n" | trimSuffix "\n") "\n" }}
{{- $own := fromYaml $text }}
{{- with $own.Error }}
{{- fail (print "config must hold the text of alertgate.yml, as --set-file gives it: " (regexFind "line [0-9]+" . | default "it is not a map")) }}
{{- end }}
{{- $added := dict }}

{{- if not (get ($own.store | default dict) "redis") }}
{{- if .Values.redis.enabled }}
{{- $redis := dict "url" (printf "redis://%s-redis:6379/0" .Release.Name) "password_file" "/etc/alertgate/redis/redis.password" }}
{{- $_ := set $added "store" (merge (dict "redis" $redis) ($own.store | default dict)) }}
{{- else if gt (int .Values.replicas) 1 }}
{{- fail "several replicas need a Redis, or each would page on its own: set redis.enabled, or store.redis in the config" }}
{{- end }}
{{- end }}

{{- if and .Values.stack.alertmanager.replicas (not (hasKey $own "alertmanagers")) }}
{{- $urls := list }}
{{- range until (int .Values.stack.alertmanager.replicas) }}
{{- $urls = append $urls (printf "http://alertmanager-%s-%d.alertmanager-operated:9093" (include "alertgate.alertmanager" $) .) }}
{{- end }}
{{- $_ := set $added "alertmanagers" (list (dict "urls" $urls)) }}
{{- end }}

{{- with .Values.templateFiles }}
{{- $_ := set $added "templates" (keys . | sortAlpha) }}
{{- end }}

{{- range $key, $value := $added }}
{{- $text = regexReplaceAll (printf `(?m)^%s:.*\n(([ #-].*)?\n)*` $key) $text "" }}
{{- $text = print $text (toYaml (dict $key $value)) "\n" }}
{{- if ne (toJson $value) (toJson (get (fromYaml $text) $key)) }}
{{- fail (printf "cannot add %s to the config; write it as one YAML document, with each top-level key at the start of a line" $key) }}
{{- end }}
{{- end }}
{{- $text }}
{{- end }}

{{/* The data of the config's Secret. A config may hold keys, as an imported one does. */}}
{{- define "alertgate.files" -}}
alertgate.yml: {{ include "alertgate.config" . | b64enc }}
{{- range $name, $text := .Values.templateFiles }}
{{ quote $name }}: {{ b64enc $text | quote }}
{{- end }}
{{- end }}
