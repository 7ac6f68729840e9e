{{- include "evenkeel.checkDefaults" . -}}
