# Installs a release of cudaenv for Windows, under PowerShell 5.1 or later.
#
#   install.ps1 [-Folder FOLDER] [-NoModifyPath]
#
# The folder is %LOCALAPPDATA%\Programs\cudaenv unless one is given, and it is added to the user's
# PATH. CUDAENV_RELEASE_URL names the folder of the release's files; the copy of this script in a
# release knows its own.
param([string]$Folder, [switch]$NoModifyPath)

# The block keeps its settings and variables out of a session that pipes the script to iex.
& {
    $published_at = ''
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'

    function Add-ToUserPath([string]$Entry) {
        # The value is read unexpanded, so that entries such as %USERPROFILE%\bin stay as they are.
        $settings = Get-Item 'HKCU:\Environment'
        $entries = @($settings.GetValue('Path', '', 'DoNotExpandEnvironmentNames') -split ';' -ne '')
        if ($entries -notcontains $Entry) {
            Set-ItemProperty 'HKCU:\Environment' Path ((@($Entry) + $entries) -join ';') -Type ExpandString
            # Changing any variable this way tells Explorer to read them all again.
            [Environment]::SetEnvironmentVariable('CUDAENV_INSTALLING', [NullString]::Value, 'User')
        }
        if ($env:PATH -split ';' -notcontains $Entry) { $env:PATH = "$Entry;$env:PATH" }
    }

    $url = if ($env:CUDAENV_RELEASE_URL) { $env:CUDAENV_RELEASE_URL.TrimEnd('/') } else { $published_at }
    if (-not $url) { throw "Set CUDAENV_RELEASE_URL to the address of a release's files." }
    if (-not $Folder) { $Folder = Join-Path $env:LOCALAPPDATA 'Programs\cudaenv' }
    $Folder = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Folder).TrimEnd('\', '/')
    $exists = Test-Path -LiteralPath $Folder
    $program = Join-Path $Folder 'cudaenv.exe'
    $isBundle = (Test-Path -LiteralPath $program) -and (Test-Path -LiteralPath (Join-Path $Folder 'LIBRARIES.txt'))
    if ($exists -and -not $isBundle -and (Get-ChildItem -LiteralPath $Folder -Force)) {
        throw "$Folder holds other files, and an install replaces the whole folder. Name a new one."
    }

    $stage = [IO.Directory]::CreateDirectory("$Folder.$([IO.Path]::GetRandomFileName())").FullName
    try {
        $sums = (Invoke-WebRequest "$url/SHA256SUMS" -UseBasicParsing).RawContentStream.ToArray()
        $line = '(?m)^([0-9a-f]{64})  (cudaenv-[0-9A-Za-z.]+-windows-x86_64)\.zip$'
        if ([Text.Encoding]::ASCII.GetString($sums) -notmatch $line) {
            throw 'The release has no bundle for Windows.'
        }
        $digest, $name = $Matches[1], $Matches[2]
        $zip = Join-Path $stage "$name.zip"
        [IO.File]::WriteAllBytes($zip, (Invoke-WebRequest "$url/$name.zip" -UseBasicParsing).RawContentStream.ToArray())
        if ((Get-FileHash -LiteralPath $zip -Algorithm SHA256).Hash -ne $digest) {
            throw "$name.zip does not have the SHA-256 that SHA256SUMS lists. Nothing was installed."
        }
        Add-Type -AssemblyName System.IO.Compression.FileSystem
        [IO.Compression.ZipFile]::ExtractToDirectory($zip, $stage)
        if ($exists) { [IO.Directory]::Move($Folder, (Join-Path $stage 'old')) }
        [IO.Directory]::Move((Join-Path $stage $name), $Folder)
    }
    finally {
        Remove-Item -LiteralPath $stage -Recurse -Force -ErrorAction Continue
    }
    if (-not $NoModifyPath) { Add-ToUserPath $Folder }
    "Installed $name as $program"
}
