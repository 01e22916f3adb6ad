---
__partner_sync_program: "{{ partner_sync_install_dir }}/partner-sync"
__partner_sync_names: "{{ partner_sync_jobs | map(attribute='name') }}"
__partner_sync_scheduled: "{{ partner_sync_jobs | selectattr('schedule', 'defined') | selectattr('schedule') }}"
__partner_sync_config:
  data_dir: "{{ partner_sync_data_dir }}"
  settle_seconds: "{{ partner_sync_settle_seconds | int }}"
  jobs: "{{ partner_sync_jobs }}"

# Only these values reach the cron file, where a line break starts a new entry and % ends the command.
__partner_sync_rules:
  - texts: "{{ __partner_sync_names + [partner_sync_user, partner_sync_mail_to] }}"
    regex: '\w[\w.@+-]*\Z'
    advice: A job name, user or mail address holds only letters, digits and _ . @ + -
  - texts: "{{ __partner_sync_scheduled | map(attribute='schedule') }}"
    regex: '[0-9*][0-9*,/-]*( [0-9*][0-9*,/-]*){4}\Z'
    advice: A schedule is five numeric cron fields, as in 0 6 * * 1-5
  - texts: ["{{ partner_sync_install_dir }}", "{{ partner_sync_data_dir }}"]
    regex: '/[^%\\\r\n]+\Z'
    advice: A folder is an absolute path with no percent sign, backslash or line break
