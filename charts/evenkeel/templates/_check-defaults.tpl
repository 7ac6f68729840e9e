{{/*
The program does not start with a default that it cannot read, so such a default must fail the install.
These checks accept what the parsers in src/model/setting-values.ts and window.ts accept, and
test/unit/chart-defaults.test.ts holds the two together. Each one prints nothing for a good value.
*/}}
{{- define "evenkeel.checkDefaults" -}}
{{- $no := "false|no|off" -}}
{{- $answer := print "true|yes|on|" $no -}}
{{- $source := "(configmaps?|cm|secrets?|secretproviderclass(es)?)/[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?" -}}
{{- $boolean := dict "words" $answer "use" "true or false" -}}
{{- $pause := dict "words" $no "or" "duration" "use" "seconds, or a duration such as 90s or 1h30m" -}}
{{- $sources := "a list of configmap/NAME, secret/NAME and secretproviderclass/NAME" -}}
{{- $types := dict
  "ignore" $boolean
  "mode" (dict "words" "enforce|audit" "use" "enforce or audit")
  "follow" (dict "words" "all|annotated" "use" "all or annotated")
  "watch" (dict "item" $source "use" $sources)
  "exclude" (dict "item" (print $source `(/[\w.-]{1,253})?`) "use" (print $sources ", each with an optional /KEY"))
  "onChange" (dict "words" "roll|notify" "use" "roll or notify")
  "chartNoise" (dict "words" "auto|hold|pass" "use" "auto, hold or pass")
  "minInterval" $pause
  "maxRollouts" (dict "words" $no "or" "count" "use" "a whole number")
  "hookStrategy" (dict "words" "combined|nohooks|separate" "use" "combined, nohooks or separate")
  "jobTtl" (dict "words" (print "never|none|" $no) "or" "duration" "use" "seconds, a duration such as 1h30m, or never")
  "runOnce" (dict "words" (print "ever|" $answer) "use" "false, true or ever")
  "prePuller" $boolean
  "prePull" (dict "words" "on-change|always" "use" "on-change or always")
  "park" $boolean
  "window" (dict "words" "none|always|" "or" "windows" "use" "days, hours and a time zone, such as Sat 02:00-04:00 or Mon-Fri 22:00-06:00 Europe/Berlin")
  "after" (dict "item" "[a-z][a-z0-9.-]*/[a-z0-9][a-z0-9.-]{0,252}" "use" "a list of KIND/NAME, such as statefulset/db")
  "delay" $pause
  "approval" (dict "words" (print "auto|always|never|" $answer) "use" "auto, always or never")
  "soak" $pause
  "pin" (dict "words" (print "none|configmaps|all|" $answer) "use" "none, configmaps or all")
  "channel" (dict "words" `[\w.-]{1,253}` "use" "a key of the notifications Secret, or none") -}}
{{- range $key, $value := .Values.defaults -}}
  {{- $text := kindIs "invalid" $value | ternary "" (include "evenkeel.flagValue" $value) -}}
  {{- $type := get $types $key -}}
  {{- if and $text (include "evenkeel.check.setting" (dict "type" $type "text" $text)) -}}
    {{- fail (printf "defaults.%s cannot be read: %q. Use %s" $key $text $type.use) -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{- define "evenkeel.check.setting" -}}
{{- $lines := regexReplaceAll `[\t\v\f\p{Z}\x{FEFF}]` .text " " -}}
{{- $text := regexReplaceAll `\s+` $lines " " | trim -}}
{{- if .type.item -}}
  {{- range regexSplit `[ ,;"'\[\]]+` (lower $text) -1 -}}
    {{- if not (regexMatch (printf "^(|-|none|%s)$" $.type.item) .) }}bad{{ end -}}
  {{- end -}}
{{- else if regexMatch (printf "^(%s)$" .type.words) (lower $text) -}}
{{- else if .type.or -}}
  {{- include (print "evenkeel.check." .type.or) (eq .type.or "windows" | ternary $lines $text) -}}
{{- else }}bad{{ end -}}
{{- end }}

{{- define "evenkeel.check.count" -}}
{{- if not (and (regexMatch `^\d{1,300}$` .) (le (float64 .) 2147483647.0)) }}bad{{ end -}}
{{- end }}

{{- define "evenkeel.check.duration" -}}
{{- if include "evenkeel.check.count" . -}}
  {{- $parts := regexReplaceAll `([a-z])(?:,? and |, ?)(\d)` (lower .) "${1} ${2}" -}}
  {{- $part := `\d{1,10}(\.\d{1,9})? ?(ms|seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d|weeks?|w)` -}}
  {{- $seconds := 0.0 -}}
  {{- $units := dict "ms" 0.001 "s" 1 "m" 60 "h" 3600 "d" 86400 "w" 604800 -}}
  {{- range regexFindAll $part $parts 7 -}}
    {{- $seconds = addf $seconds (mulf (regexFind `[\d.]+` .) (get $units (regexFind `ms|[a-z]` .))) -}}
  {{- end -}}
  {{- $monthsOrMinutes := regexMatch `^[^hH]*\d ?M([^a-zA-Z]|$)` . -}}
  {{- if or $monthsOrMinutes (gt $seconds 2147483647.0) (not (regexMatch (printf "^(%s ?){1,6}$" $part) $parts)) }}bad{{ end -}}
{{- end -}}
{{- end }}

{{- define "evenkeel.check.windows" -}}
{{- $time := `\d{1,2}(?:[:.]\d\d(?::00)?(?: ?[ap]m)?| ?[ap]m)` -}}
{{- $shape := printf `^([a-z, &-]*?) ?(%s)-(%s)(?:,? \(?([^ ()]+)\)?)?$` $time $time -}}
{{- $windows := list -}}
{{- range regexSplit `[;\r\n]|["'],\s*["']` (regexReplaceAll `[\p{Pd}\x{2212}]` (lower .) "-") -1 -}}
  {{- $item := regexReplaceAll `[\s"'\[\]]+` . " " | trim -}}
  {{- $item = regexReplaceAll ` ?- | to ` (regexReplaceAll `^- |,$` $item "") "-" -}}
  {{- $pieces := regexReplaceAll (printf `(%s(?: [^ ,]+)?), ?([a-z, &-]*%s-)` $time $time) $item "${1};${2}" | splitList ";" -}}
  {{- range $pieces -}}
    {{- if and (gt (len $pieces) 1) (not (regexMatch $shape .)) }}bad{{ end -}}
  {{- end -}}
  {{- if $item }}{{ $windows = concat $windows $pieces }}{{ end -}}
{{- end -}}
{{- if or (not $windows) (gt (len (splitList "" .)) 1000) }}bad{{ end -}}
{{- range $windows -}}
  {{- if regexMatch $shape . -}}
    {{- $parts := regexReplaceAll $shape . "${1};${2};${3};${4}" | splitList ";" -}}
    {{- $opens := include "evenkeel.minutes" (index $parts 1) | int -}}
    {{- $closes := include "evenkeel.minutes" (index $parts 2) | int -}}
    {{- if or (ge $opens 1440) (gt $closes 1440) (and (eq $opens $closes) (ne $opens 0)) }}bad{{ end -}}
    {{- include "evenkeel.check.days" (first $parts) -}}
    {{- include "evenkeel.check.zone" (last $parts | default "utc") -}}
  {{- else if or (not (regexMatch ". " .)) (include "evenkeel.check.zone" (splitList " " . | last)) -}}
    {{- include "evenkeel.check.days" . -}}
  {{- else -}}
    {{- include "evenkeel.check.days" (regexReplaceAll ` [^ ]*$` . "") -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* A time of day in minutes after midnight, or more than a day's worth where there is no such time. */}}
{{- define "evenkeel.minutes" -}}
{{- $numbers := append (regexFindAll `\d+` . 2) "0" -}}
{{- $hours := first $numbers | atoi -}}
{{- $minutes := index $numbers 1 | atoi -}}
{{- if or (gt $minutes 59) (and (hasSuffix "m" .) (or (lt $hours 1) (gt $hours 12))) -}}
  {{- $hours = 99 -}}
{{- else if hasSuffix "m" . -}}
  {{- $hours = add (mod $hours 12) (hasSuffix "pm" . | ternary 12 0) -}}
{{- end -}}
{{- add (mul $hours 60) $minutes -}}
{{- end }}

{{- define "evenkeel.check.days" -}}
{{- $words := without (regexSplit `[, &]+` . -1) "" "and" -}}
{{- if and . (not $words) }}bad{{ end -}}
{{- range $words -}}
  {{- if not (regexMatch `^(daily|weekday|weekend)s?$` .) -}}
    {{- if not (regexMatch `^[a-z]{2,}(-[a-z]{2,})?$` .) }}bad{{ end -}}
    {{- range splitList "-" . -}}
      {{- if not (contains (print " " .) " sundays mondays tuesdays wednesdays thursdays fridays saturdays") }}bad{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{- define "evenkeel.check.zone" -}}
{{- $known := regexMatch `^(utc|gmt)?[+-]([01]?\d|2[0-3])(:?[0-5]\d)?$` . -}}
{{- range include "evenkeel.zones" . | splitList "\n" -}}
  {{- $names := splitList " " . -}}
  {{- $area := first $names | trimPrefix "-" -}}
  {{- $known = or $known (and (hasPrefix $area $) (has (trimPrefix $area $) (rest $names))) -}}
{{- end -}}
{{- if not $known }}bad{{ end -}}
{{- end }}

{{/* The names in the IANA time zone database, after their area. Helm has no way to look one up. */}}
{{- define "evenkeel.zones" -}}
africa/ abidjan accra addis_ababa algiers asmara asmera bamako bangui banjul bissau blantyre brazzaville
africa/ bujumbura cairo casablanca ceuta conakry dakar dar_es_salaam djibouti douala el_aaiun freetown
africa/ gaborone harare johannesburg juba kampala khartoum kigali kinshasa lagos libreville lome luanda
africa/ lubumbashi lusaka malabo maputo maseru mbabane mogadishu monrovia nairobi ndjamena niamey nouakchott
africa/ ouagadougou porto-novo sao_tome timbuktu tripoli tunis windhoek
america/ adak anchorage anguilla antigua araguaina argentina/buenos_aires argentina/catamarca
america/ argentina/comodrivadavia argentina/cordoba argentina/jujuy argentina/la_rioja argentina/mendoza
america/ argentina/rio_gallegos argentina/salta argentina/san_juan argentina/san_luis argentina/tucuman
america/ argentina/ushuaia aruba asuncion atikokan atka bahia bahia_banderas barbados belem belize
america/ blanc-sablon boa_vista bogota boise buenos_aires cambridge_bay campo_grande cancun caracas catamarca
america/ cayenne cayman chicago chihuahua ciudad_juarez coral_harbour cordoba costa_rica coyhaique creston
america/ cuiaba curacao danmarkshavn dawson dawson_creek denver detroit dominica edmonton eirunepe
america/ el_salvador ensenada fort_nelson fort_wayne fortaleza glace_bay godthab goose_bay grand_turk grenada
america/ guadeloupe guatemala guayaquil guyana halifax havana hermosillo indiana/indianapolis indiana/knox
america/ indiana/marengo indiana/petersburg indiana/tell_city indiana/vevay indiana/vincennes indiana/winamac
america/ indianapolis inuvik iqaluit jamaica jujuy juneau kentucky/louisville kentucky/monticello knox_in
america/ kralendijk la_paz lima los_angeles louisville lower_princes maceio managua manaus marigot martinique
america/ matamoros mazatlan mendoza menominee merida metlakatla mexico_city miquelon moncton monterrey
america/ montevideo montreal montserrat nassau new_york nipigon nome noronha north_dakota/beulah
america/ north_dakota/center north_dakota/new_salem nuuk ojinaga panama pangnirtung paramaribo phoenix
america/ port-au-prince port_of_spain porto_acre porto_velho puerto_rico punta_arenas rainy_river
america/ rankin_inlet recife regina resolute rio_branco rosario santa_isabel santarem santiago santo_domingo
america/ sao_paulo scoresbysund shiprock sitka st_barthelemy st_johns st_kitts st_lucia st_thomas st_vincent
america/ swift_current tegucigalpa thule thunder_bay tijuana toronto tortola vancouver virgin whitehorse
america/ winnipeg yakutat yellowknife
antarctica/ casey davis dumontdurville macquarie mawson mcmurdo palmer rothera south_pole syowa troll vostok
arctic/ longyearbyen
asia/ aden almaty amman anadyr aqtau aqtobe ashgabat ashkhabad atyrau baghdad bahrain baku bangkok barnaul
asia/ beirut bishkek brunei calcutta chita choibalsan chongqing chungking colombo dacca damascus dhaka dili
asia/ dubai dushanbe famagusta gaza harbin hebron ho_chi_minh hong_kong hovd irkutsk istanbul jakarta
asia/ jayapura jerusalem kabul kamchatka karachi kashgar kathmandu katmandu khandyga kolkata krasnoyarsk
asia/ kuala_lumpur kuching kuwait macao macau magadan makassar manila muscat nicosia novokuznetsk novosibirsk
asia/ omsk oral phnom_penh pontianak pyongyang qatar qostanay qyzylorda rangoon riyadh saigon sakhalin
asia/ samarkand seoul shanghai singapore srednekolymsk taipei tashkent tbilisi tehran tel_aviv thimbu thimphu
asia/ tokyo tomsk ujung_pandang ulaanbaatar ulan_bator urumqi ust-nera vientiane vladivostok yakutsk yangon
asia/ yekaterinburg yerevan
atlantic/ azores bermuda canary cape_verde faeroe faroe jan_mayen madeira reykjavik south_georgia st_helena
atlantic/ stanley
australia/ act adelaide brisbane broken_hill canberra currie darwin eucla hobart lhi lindeman lord_howe
australia/ melbourne north nsw perth queensland south sydney tasmania victoria west yancowinna
brazil/ acre denoronha east west
canada/ atlantic central eastern mountain newfoundland pacific saskatchewan yukon
- cet cst6cdt eet egypt est5edt gb-eire gmt gmt+0 gmt-0 gmt0 greenwich hongkong iceland israel jamaica japan
- kwajalein libya mst7mdt navajo nz-chat poland portugal pst8pdt singapore turkey universal utc w-su wet z
chile/ continental easterisland
etc/ gmt gmt+0 gmt+1 gmt+10 gmt+11 gmt+12 gmt+2 gmt+3 gmt+4 gmt+5 gmt+6 gmt+7 gmt+8 gmt+9 gmt-0 gmt-1 gmt-10
etc/ gmt-11 gmt-12 gmt-13 gmt-14 gmt-2 gmt-3 gmt-4 gmt-5 gmt-6 gmt-7 gmt-8 gmt-9 gmt0 greenwich uct universal
etc/ utc zulu
europe/ amsterdam andorra astrakhan athens belfast belgrade berlin bratislava brussels bucharest budapest
europe/ busingen chisinau copenhagen dublin gibraltar guernsey helsinki isle_of_man istanbul jersey
europe/ kaliningrad kiev kirov kyiv lisbon ljubljana london luxembourg madrid malta mariehamn minsk monaco
europe/ moscow nicosia oslo paris podgorica prague riga rome samara san_marino sarajevo saratov simferopol
europe/ skopje sofia stockholm tallinn tirane tiraspol ulyanovsk uzhgorod vaduz vatican vienna vilnius
europe/ volgograd warsaw zagreb zaporozhye zurich
indian/ antananarivo chagos christmas cocos comoro kerguelen mahe maldives mauritius mayotte reunion
mexico/ bajanorte bajasur general
pacific/ apia auckland bougainville chatham chuuk easter efate enderbury fakaofo fiji funafuti galapagos
pacific/ gambier guadalcanal guam honolulu johnston kanton kiritimati kosrae kwajalein majuro marquesas
pacific/ midway nauru niue norfolk noumea pago_pago palau pitcairn pohnpei ponape port_moresby rarotonga
pacific/ saipan samoa tahiti tarawa tongatapu truk wake wallis yap
us/ alaska aleutian arizona central east-indiana eastern hawaii indiana-starke michigan mountain pacific
us/ samoa
{{- end }}
