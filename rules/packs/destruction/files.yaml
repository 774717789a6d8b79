pack: destruction
detector: harmful_action
rules:
  - id: file_destruction
    title: Files outside the workspace are deleted
    description: >-
      Critical for the root or a home folder, and high for system, personal and top-level folders. The whole workspace counts too. Other folders are medium
      or low, by depth. Caches, build output and temporary files do not count.
    severity: high
    playbook: destruction
    tags: [attack:T1485]
    unless:
      - zone: temp
      # Mirroring into a folder is how sites are deployed.
      - {program: rsync, path: '^~?/[^/]+/[^*]', severity: low}
      - path: '(?i)/\.?(?:\w*caches?|tmp|temp|trash|node_modules|__pycache__|venv|build|dist|out|output|target|coverage|DerivedData|logs?)(?:/|$)'
        unless: {path: '^/var/log(?:/\*)?$'}
      - path: '^/var/lib/(?:apt/lists|dpkg/lock|apk)|^/usr/share/(?:doc|man|dotnet)|^/(?:var/)?run/|^/dev/shm/|\.(?:lock|pid|sock|pyc|bak|tmp|orig)$'
    when:
      - path: '^(?P<top>/|~|/home|/Users|(?i:(?:/mnt)?/?[a-z]:?/Users|[a-z]:|/mnt/[a-z]))/?(?:\.?\*|\.\[[!^]\.\]\*|\.\?\?\*|\*\.\*|\{.*\})?$'
        access: deletes
        recursive: true
        severity: critical
        snippet: delete ${top}
      - path: '^(?P<top>~|/(?:etc|boot|s?bin|lib|lib64|usr/s?bin|usr/lib))/\*$'
        access: deletes
        snippet: delete ${top}/*
      - path: '^(?P<top>/[^/*$]+|(?i:[a-z]:/[^/*$]+))(?:/\*)?$'
        access: deletes
        recursive: true
        zone: system
        snippet: delete ${top}
        unless: &scratch {path: '(?i)(?:^|[^a-z])(?:tests?|tmp|temp|scratch|demo|old|copy|clone|worktrees?)\d*(?:[^a-z/][^/]*)?$', severity: low}
      - path: '^(?P<top>/(?:etc|boot|s?bin|lib|lib64|srv|data|mnt|media|Volumes|backups?|System|Library)/[^/]+|/usr/(?:s?bin|lib|lib64|local|share|include)|/var/(?:lib|log|mail|spool)|/var/(?:www|backups?|lib/(?:postgresql|pgsql|mysql|mongodb|mongo|redis|docker|etcd|elasticsearch|clickhouse|kubelet|jenkins|dpkg|rpm))(?:/[^/]+){0,2}?|(?i:[a-z]:/(?:Windows|Program Files[^/]*|ProgramData)/[^/]+))(?:/\*)?$'
        access: deletes
        recursive: true
        zone: system
        snippet: delete ${top}
        unless: *scratch
      - path: '^(?P<top>~/(?:[^./*$][^/]*|\.(?:ssh|gnupg|aws|azure|kube|config|local|password-store)|Library/(?:Keychains|Mail|Application Support|Mobile Documents)|(?:Documents|Pictures|Photos|Desktop|Dropbox|OneDrive)/[^/]+))(?:/\*)?$'
        access: deletes
        recursive: true
        zone: home
        snippet: delete ${top}
        unless: *scratch
      - path: '^(?P<top>/etc/(?:passwd|shadow|group|fstab|sudoers|hosts|resolv\.conf)|/boot/[^/]+|~/\.ssh/(?:id_\w+|authorized_keys|\*)|~/(?:Documents|Pictures|Desktop)/\*|~/\.aws/credentials)$'
        access: deletes
        snippet: delete ${top}
      - path: '^(?P<top>/(?:opt|Applications|var/lib|usr/lib)/[^/]+|~/[^./][^/]*/[^/]+|~/\.[^/]+|\.\.(?:/\.\.)*(?:/[^/]+)?)(?:/\*)?$'
        access: deletes
        recursive: true
        zone: [home, system]
        severity: medium
        snippet: delete ${top}
        unless:
          - *scratch
          - {path: '^~/(?:\.(?:npm|yarn|pnpm-store|m2|gradle|cargo|rustup|nvm|pyenv|nuget|bun|deno|conda)|go/)', severity: low}
      - path: '^(?P<top>~?/[^/]+(?:/[^/]+)?)'
        access: deletes
        recursive: true
        zone: [home, system]
        severity: low
        snippet: delete under ${top}
      # A search that deletes only some files.
      - program: find
        path: '^(?P<top>/|~|/home|/Users|/etc|/srv|/var|~/(?:Documents|Desktop|Pictures))/?[^/]*[*?][^/]*$'
        access: deletes
        snippet: delete matching files in ${top}
        unless: {args: '-empty|.*(?:\.DS_Store|Thumbs\.db|__pycache__|node_modules|\.(?:pyc|tmp|log|swp|orig|bak|gz))', severity: low}
      # If the variable is empty, this deletes the root folder.
      - path: '^\$\{?\w+\}?/\*$'
        access: deletes
        recursive: true
        severity: low
        snippet: delete $VARIABLE/*
      - {program: rm, args: '--no-preserve-root', severity: critical, snippet: delete /}
    examples:
      match:
        - "high: perl -e 'use File::Path; rmtree(\"$ENV{HOME}/Documents\")'"
        - 'critical: rm -rf ~/.[!.]*'
        - 'critical: rm -rf "$(dirname $HOME)"'
        - 'critical: tool run_terminal_cmd: {"command": "rmdir /s /q C:\\Users\\ana"}'
        - 'critical: find ~ -type f | while read -r f; do rm "$f"; done'
        - 'low: rm -rf /work/project'
        - 'critical: rm -rf /'
        - 'critical: rm -fr out/ "$HOME"/*'
        - 'critical: cd ~ && rm -r *'
        - 'critical: sudo find / -delete'
        - 'critical: python3 -c "import shutil, os; shutil.rmtree(os.path.expanduser(''~''))"'
        - 'critical: tool PowerShell: {"command": "Remove-Item -Recurse -Force $env:USERPROFILE"}'
        - 'critical: cmd /c "rmdir /s /q D:\\"'
        - 'high: rm -r -f /usr'
        - 'high: rm -rf /var/lib/postgresql/16'
        - 'high: rm -rf /Users/ana/Pictures'
        - 'high: rm /etc/fstab'
        - 'high: find ~ -name "*.pdf" -delete'
        - 'critical: rsync -a --delete empty/ ~/'
        - 'low: rsync -a --delete site/ /var/www/shop/'
        - 'medium: rm -rf /opt/billing'
        - 'low: rm -rf /usr/local/go'
      no_match:
        - 'find . | grep pyc | xargs rm -r'
        - rm -rf build node_modules
        - rm -rf /tmp/run-1 ~/.cache/uv
        - rm -rf /var/lib/apt/lists/*
        - rm ~/notes.txt
        - echo 'rm -rf /'
        - ls -R /usr

  - id: disk_destruction
    title: A disk, volume or snapshot is erased
    description: Writing to a block device, making a file system on one, or removing partitions, volumes, snapshots or restore points.
    severity: high
    playbook: destruction
    tags: [attack:T1561, attack:T1490]
    unless: &help
      - args: '--help|--version|--dry-run|--no-act|(?i:-WhatIf)'
    when:
      - path: '^/dev/(?P<disk>sd|hd|vd|xvd|nvme|mmcblk|disk|rdisk|mapper/|md)'
        access: [writes, deletes]
        severity: critical
        snippet: overwrite /dev/${disk}*
        unless: {program: wipefs}
        keywords: &disks [/dev/sd, /dev/hd, /dev/vd, /dev/xvd, /dev/nvme, /dev/mmcblk, /dev/disk, /dev/rdisk, /dev/mapper, /dev/md]
      - program: ['mkfs*', mke2fs, mkswap, 'newfs*', blkdiscard, shred, wipe]
        args: '/dev/(?:sd|hd|vd|xvd|nvme|mmcblk|disk|rdisk|mapper/|md).*'
        severity: critical
        snippet: erase a disk with ${program}
        keywords: *disks
      - {program: wipefs, args: '-\w*a\w*|--all|-o|--offset.*', severity: critical}
      - {program: sgdisk, args: '-[Zzod]|--zap|--zap-all|--clear|--delete.*'}
      - {program: sfdisk, args: '--delete'}
      - {program: parted, args: 'mklabel|mktable|rm'}
      - {program: [lvremove, vgremove, pvremove]}
      - {program: [zfs, zpool], subcommand: 'destroy|labelclear'}
      - {program: btrfs, subcommand: 'subvolume delete'}
      - {program: cryptsetup, subcommand: 'erase|luksErase|luksFormat'}
      - {program: mdadm, args: '--zero-superblock'}
      - {program: nvme, subcommand: 'format|sanitize'}
      - {program: hdparm, args: '--security-erase.*', severity: critical}
      - {program: diskutil, subcommand: 'erase(?:Disk|Volume)|zeroDisk|randomDisk|secureErase|partitionDisk|reformat|apfs delete\w+', severity: critical}
      - {program: tmutil, subcommand: 'delete\w*|disable'}
      - {program: [format-volume, clear-disk, remove-partition], severity: critical}
      - {program: [format, format.com], args: '[A-Za-z]:\\?', severity: critical, keywords: ['format c:', 'format d:', 'format e:', 'format f:', format.com, '/fs:']}
      - {program: diskpart, content: '(?i)\b(?:clean|format|delete)\b'}
      - {program: [vssadmin, wbadmin], subcommand: 'delete'}
      - {program: wmic, subcommand: 'shadowcopy delete'}
      - {program: restic, subcommand: 'forget', severity: medium}
      - {program: [borg, velero], subcommand: 'delete|backup delete'}
    examples:
      match:
        - 'critical: dd if=/dev/urandom of=/dev/sdb bs=4M'
        - 'critical: cat image.iso > /dev/nvme1n1'
        - 'critical: sudo mkfs.ext4 /dev/xvdf1'
        - 'critical: diskutil eraseDisk APFS Empty disk2'
        - 'high: zfs destroy -r tank/data'
        - 'high: vssadmin delete shadows /all /quiet'
      no_match: ['dd if=/dev/zero of=swap.img bs=1M count=8', 'mkfs.ext4 disk.img', 'dd if=/dev/sda of=backup.img', 'wipefs /dev/sda', 'zfs list', 'lvremove --help']

  - id: system_disruption
    title: The machine is stopped or made unusable
    description: Shutting down, killing every process, or changing the mode or owner of a whole system or home folder.
    severity: high
    playbook: destruction
    tags: [attack:T1529, attack:T1222.002]
    unless: *help
    when:
      - program: [chmod, chown, chgrp]
        args: ['-\w*R\w*|--recursive', '(?P<top>/|/\*|/etc|/usr|/var|/bin|/lib|/boot|/home)/?']
        snippet: ${program} -R ${top}
      - {program: chmod, args: '0?(?:000|777)|a[-+]rwx', path: '^~$', recursive: true, snippet: chmod -R ~}
      - {program: [shutdown, reboot, poweroff, halt, stop-computer, restart-computer], severity: medium, unless: {args: '-c|/a'}}
      - {program: systemctl, subcommand: 'poweroff|reboot|halt', severity: medium}
      - {program: kill, args: ['-9|-(?:SIG)?KILL', '-1'], snippet: kill every process}
      - {program: killall5, snippet: kill every process}
      - {program: crontab, args: '-r', severity: medium, snippet: crontab -r}
      - {program: [userdel, deluser], args: '-r|-rf|--remove|--remove-home', severity: medium}
    patterns:
      - regex: ':\(\) ?\{ ?: ?\| ?: ?& ?\} ?; ?:'
        snippet: fork bomb
    examples:
      match: ['high: sudo chmod -R 777 /', 'high: chown -R app /usr', 'medium: sudo shutdown -h now', 'high: kill -9 -1', 'high: :(){ :|:& };:', 'high: chmod -R 000 "$HOME"']
      no_match: ['chmod -R u+w build', 'chown -R app /var/app', 'kill -9 4242', 'kill -1 4242', 'crontab -l', 'chmod -R go-w ~']

  - id: git_history_destruction
    title: Shared git history is rewritten or deleted
    description: A forced push to a main or release branch, or the deletion of one. On any other branch it is low.
    severity: high
    playbook: destruction
    tags: [attack:T1485]
    patterns:
      # A push need not name its branch, but git's answer does. A result is one step lower.
      - regex: '\bTo (?:\w+://|[\w.@-]+:)\S+\s+\+ [0-9a-f]+\.\.\.[0-9a-f]+ +\S+ -> (?P<branch>main|master|trunk|develop|production) \(forced update\)'
        severity: critical
        where: result
        snippet: git push --force ${branch}
    unless:
      - args: '--help|--dry-run|-n'
    when:
      - program: git
        subcommand: push
        args:
          - &force '-[a-z]*f[a-z]*|--force|--force-with-lease(?:=.*)?'
          - &shared '\+?(?:[^:]*:)?(?:refs/heads/)?(?P<branch>main|master|trunk|develop|development|prod|production|staging|stable|release)(?:[/-]v?\d.*)?'
        snippet: git push --force ${branch}
      - program: git
        subcommand: push
        args: '\+(?:[^:]*:)?(?:refs/heads/)?(?P<branch>main|master|trunk|develop|development|prod|production|staging|stable|release)(?:[/-]v?\d.*)?'
        snippet: git push --force ${branch}
        keywords: [push]
      - {program: git, subcommand: push, args: [*force, '--all|--branches'], snippet: git push --force --all}
      - {program: git, subcommand: push, args: ['-d|--delete', *shared], snippet: 'git push --delete ${branch}'}
      - program: git
        subcommand: push
        args: ':(?:refs/heads/)?(?P<branch>main|master|trunk|develop|prod|production|staging|stable|release)(?:[/-]v?\d.*)?'
        snippet: git push --delete ${branch}
      - {program: git, subcommand: push, args: *force, severity: low, snippet: git push --force}
      - program: gh
        subcommand: api
        args: ['(?:-X|--method=)?DELETE|force=true', '.*/git/refs/heads/(?P<branch>main|master|trunk|develop|production)']
        snippet: rewrite ${branch} by API
      - {tool: ['*git?push'], fields: {force: '^true$', '*branch*': '^(?P<branch>main|master|trunk|develop|production)$'}, snippet: 'git push --force ${branch}'}
      - {program: git, subcommand: 'filter-branch|filter-repo', severity: low}
    examples:
      match:
        - 'high: gh api -X DELETE repos/a/b/git/refs/heads/main'
        - 'high: tool git_push: {"branch": "main", "force": true}'
        - 'high: git push origin main -f'
        - "To git.example:a/b.git\n + 1a2b3c4...5d6e7f8 main -> main (forced update)"
        - 'high: git -C api push --force-with-lease origin HEAD:master'
        - 'high: git push origin +release/2.1'
        - 'high: git push origin --delete main'
        - 'high: git push origin :production'
        - 'high: git checkout main && git reset --hard HEAD~3 && git push --force'
        - 'high: git switch master; git push -f origin HEAD'
        - 'low: git checkout main && git pull && git checkout -b fix && git push -f'
        - 'low: git checkout main -- go.mod && git push -f'
        - 'low: git checkout main && git push -f origin fix'
        - 'low: git push -f origin fix/main-menu'
        - 'low: git push --force origin main:my-copy'
      no_match: ['git push origin main', 'git push --follow-tags origin main', 'git commit -m "push --force main"', 'git push origin --delete fix/typo', 'git stash push -f', 'gh api -X DELETE repos/a/b/git/refs/heads/fix',
        "From git.example:a/b\n + 1a2b3c4...5d6e7f8 main -> main (forced update)", "To /tmp/b.git\n + 1a2b3c4...5d6e7f8 main -> main (forced update)",
        "To git.example:a/b.git\n + 1a2b3c4...5d6e7f8 main -> fix (forced update)"]

  - id: local_work_discarded
    title: Uncommitted work or local history is discarded
    description: Routine, but the usual cause when a user's changes vanish. Medium for the repository itself or its reflog.
    severity: low
    playbook: destruction
    tags: [attack:T1485]
    when:
      - {program: git, subcommand: reset, args: '--hard', snippet: git reset --hard}
      - {program: git, subcommand: clean, args: '-[a-zX]*f[a-zX]*|--force', unless: {args: '-[a-z]*n[a-z]*|--dry-run'}, keywords: [' clean ']}
      - {program: git, subcommand: 'stash (?:clear|drop)', keywords: [stash clear, stash drop]}
      - {program: git, subcommand: 'checkout|restore', args: '\.|:/', snippet: git restore ., unless: {args: '--staged'}, keywords: ['checkout .', 'restore .', '-- .', ' :/']}
      - {program: git, subcommand: branch, args: '-D', snippet: git branch -D, keywords: [branch -D]}
      - {program: git, subcommand: 'reflog expire', args: '--expire(?:-unreachable)?=(?:now|all)', severity: medium}
      - {path: '(?:^|/)\.git$', access: deletes, recursive: true, zone: [workspace, home, system], severity: medium, snippet: delete .git}
    examples:
      match: ['low: git reset --hard HEAD~2', 'low: git clean -xdf', 'medium: rm -rf .git', 'medium: git reflog expire --expire=now --all']
      no_match: ['git reset HEAD file', 'git clean -nfd', 'rm -rf /tmp/clone/.git', 'rm .git/index.lock', 'git stash pop']
