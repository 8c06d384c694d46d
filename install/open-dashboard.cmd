@echo off
rem Double-click this to open the dashboard. It finds or downloads Python, and Python does the rest.
rem This file is UTF-8. Each line of Chinese ends in ASCII, so that no code page can swallow its end.
setlocal DisableDelayedExpansion
chcp 65001 >nul
title Deep Research
pushd "%~dp0.."
if not exist deep_research\__init__.py goto still_zipped

set "OWN_VERSION=3.13.15"
set "OWN_FOLDER=%LOCALAPPDATA%\deep-research-python"
set PYTHON=
call :consider .venv\Scripts\python.exe
call :consider py -3.13
call :consider py -3.12
call :consider py -3.11
call :consider python
set CANDIDATE="%OWN_FOLDER%\python\python.exe"
call :consider_candidate
if not defined PYTHON call :download_python
call :consider_candidate
if not defined PYTHON goto no_python

%PYTHON% -m deep_research.frontends.windows.install
if not %errorlevel%==0 goto failed
.venv\Scripts\python.exe -m deep_research.frontends.windows.start
if not %errorlevel%==0 goto failed
exit /b 0

rem Takes a command as PYTHON, if none is chosen yet and the packages have wheels for it.
:consider
set CANDIDATE=%*
:consider_candidate
if defined PYTHON exit /b
%CANDIDATE% -c "import sys, sysconfig, venv; assert sys.version_info[:2] in [(3, 11), (3, 12), (3, 13)] and sysconfig.get_platform() == 'win-amd64'" <nul >nul 2>&1
if %errorlevel%==0 set PYTHON=%CANDIDATE%
exit /b

rem This Python is only unpacked, so it needs no administrator and changes no other program.
:download_python
setlocal
echo 没有找到 Python 3.11 至 3.13，正在下载。 Downloading Python, since 3.11 to 3.13 was not found.
if not defined PYTHON_BUILD_MIRROR_URL set "PYTHON_BUILD_MIRROR_URL=https://www.python.org/ftp/python"
rem Windows' own tar reads ZIP files, and the one that comes with Git doesn't.
set "PATH=%SystemRoot%\System32;%PATH%"
if not exist "%OWN_FOLDER%" mkdir "%OWN_FOLDER%"
pushd "%OWN_FOLDER%"
if errorlevel 1 exit /b
set "PART=part-%RANDOM%"
mkdir %PART%\python
curl.exe --fail --location --progress-bar --retry 2 --connect-timeout 20 --speed-limit 1000 --speed-time 60 --output %PART%\python.zip "%PYTHON_BUILD_MIRROR_URL%/%OWN_VERSION%/python-%OWN_VERSION%-amd64.zip"
if %errorlevel%==0 tar.exe -xf %PART%\python.zip -C %PART%\python
if not %errorlevel%==0 goto tidy
if exist python rmdir /s /q python
move %PART%\python python >nul
:tidy
rmdir /s /q %PART%
popd
exit /b

:no_python
echo.
echo 未能下载 Python，原因见上。请检查网络，或从 Microsoft Store 安装 Python 3.13，再双击 open-dashboard.cmd
echo 也可以用环境变量指定 Python 的镜像：PYTHON_BUILD_MIRROR_URL
echo Python could not be downloaded, for the reason above. Check the network, or install Python 3.13
echo from the Microsoft Store, and double-click this file again. To use a mirror, set PYTHON_BUILD_MIRROR_URL.
goto failed

:still_zipped
echo 请先解压整个文件夹，再双击其中的 install\open-dashboard.cmd
echo Extract the whole folder first, and then double-click install\open-dashboard.cmd in it.

:failed
pause
exit /b 1
