# What a daemon cannot report through its own alarms.
groups:
  - name: ruld
    rules:
      - alert: RuldDown
        expr: up{job=~"ruld.*"} == 0
        for: 5m
      - alert: RuldDiskFull
        expr: ruld_disk_full == 1
      - alert: RuldRejectsReadings
        expr: rate(ruld_rejections_total[15m]) > 0
        for: 30m
      - alert: RuldCannotNotify
        expr: min_over_time(ruld_outbox_notifications[15m]) > 0
