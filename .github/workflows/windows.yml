# This workflow tests what Wine cannot: NVIDIA's own zips and installers, MSVC and Windows itself.
name: Windows
on: [push, workflow_dispatch]
permissions:
  contents: read
jobs:
  real:
    strategy:
      fail-fast: false
      matrix:
        cuda: ["11.3.1", "11.8", "12.2", "12.9", "13.0"]
    runs-on: windows-2022
    steps:
      - uses: actions/checkout@v4
      - name: Build under MSYS2, download over TLS, build the selftest with MSVC, register
        uses: ./action/setup
        with:
          cuda: ${{ matrix.cuda }}
          profile: compiler
          use-github-cache: false
      - name: Every kernel builds
        run: cudaenv selftest
      - name: MSBuild finds the registered toolkit
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          $minor = (cudaenv cache key '{cuda}') -replace '\.\d+$'
          cmake -S tests/real/project -B registered -T "cuda=$minor,version=$env:VCToolsVersion"
          cmake --build registered
      - name: MSBuild finds an unregistered toolkit by its root
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          cudaenv vs uninstall
          cmake -S tests/real/project -B by-root -T "cuda=$(cudaenv path),version=$env:VCToolsVersion"
          cmake --build by-root
      - name: PowerShell 5.1
        shell: powershell
        run: |
          cudaenv env --unset | Invoke-Expression
          cudaenv env | Invoke-Expression
          nvcc docs/hello.cu -o hello.exe
      - name: cmd.exe
        shell: cmd
        run: |
          for /f "delims=" %%i in ('cudaenv env --shell cmd') do call %%i
          nvcc docs/hello.cu -o hello.exe
      - name: Git Bash, and real symbolic links through the cache
        shell: bash
        env:
          MSYS: winsymlinks:nativestrict
        run: |
          eval "$(cudaenv env)"
          nvcc docs/hello.cu -o hello.exe
          mkdir -p tree/folder
          echo content >tree/folder/file
          ln -s folder tree/link
          cudaenv cache save --key links --path tree
          rm -r tree
          cudaenv cache restore --key links
          test -L tree/link
          grep content tree/link/file
  compile-cache:
    runs-on: windows-2022
    steps:
      - uses: actions/checkout@v4
      - uses: ./action/setup
        with:
          cuda: "12.9"
          profile: compiler
          compile-cache: true
          use-github-cache: false
      - name: MSBuild fills the cache, and then finds nothing to compile
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          cmake -S tests/real/project -B build -T "cuda=$(cudaenv path),version=$env:VCToolsVersion"
          cudaenv cache stats --zero
          cmake --build build --config Debug
          $first = cudaenv cache stats --zero --json | ConvertFrom-Json
          if ($first.misses -lt 1 -or $first.passed_through) { throw "the build went round the cache" }
          cudaenv cache gc --max-size 1
          cmake --build build --config Debug
          $second = cudaenv cache stats --files --json | ConvertFrom-Json
          if ($second.files) { throw "the second build compiled again" }
      - name: With /Zi, a rebuild and another checkout hit, and equal a fresh compile
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          cmake --build build --config Debug --clean-first
          Copy-Item -Recurse tests/real/project 'other checkout'
          cmake -S 'other checkout' -B other -T "cuda=$(cudaenv path),version=$env:VCToolsVersion"
          $env:CUDAENV_COMPILE_VERIFY = 1
          foreach ($folder in 'build', 'other') {
            cudaenv cache stats --zero
            cmake --build $folder --config Debug --clean-first
            $stats = cudaenv cache stats --files --json | ConvertFrom-Json
            $reused = $stats.files.steps | Where-Object { $_.reused -and $_.name -eq 'cicc' }
            if (-not $reused -or $stats.verified -lt 1) { throw "nothing was reused in $folder" }
          }
      - name: cmd.exe, with quotes and an ampersand in a macro
        shell: cmd
        run: |
          nvcc -DTEXT="a&b" docs/hello.cu -o hello.exe || exit /b 1
          cudaenv cache stats --zero
          nvcc -DTEXT="a&b" docs/hello.cu -o hello.exe || exit /b 1
          cudaenv cache stats --files | findstr /c:"reused cudafe++, cicc, ptxas"
